"""Random sentences of the two languages, mostly of the right types."""

import re

from benchmarks.fuzzing.mutations import NUMBERS

_TERMS = {
    "n": ("0", "1", "2", "3", "0.5", "5", "10", "20", "30", "50", "<extreme>"),
    "who": ("ego", "other"),
    "compare": ("<", "<=", ">", ">=", "==", "!="),
    "factor": ("<n>", "<n>", "(<length> / <length>)", "sqrt(<n>)", "(<n> % <n>)", "-<n>"),
    "length": ("<n>m", "<n>m", "gap", "(<length> + <length>)", "<length> * <factor>", "<speed> * <time>"),
    "speed": (
        "<n>kph",
        "<n>mps",
        "<who>.speed",
        "abs(<speed>)",
        "min(<speed>, <speed>)",
        "<speed> / <factor>",
    ),
    "time": ("<n>s", "<n>s", "<n>ms", "(<length> / <speed>)"),
    "test": (
        *("<length> <compare> <length>", "<speed> <compare> <speed>", "<speed> in [<speed>..<speed>]"),
        *("(<test> and <test>)", "(<test> or <test>)", "(not <test>)", "(<test> => <test>)", "true"),
        "(<test> ? <length> : <length>) <compare> <length>",
    ),
    "window": ("", "", "[<time>..<time>]", "[0s..<n>s]", "[<n>..<n>]"),
    "formula": (
        *("<atom>", "<atom>", "<atom>", "(not <formula>)", "(<formula> <joint> <formula>)"),
        *("(<unary><window> <formula>)", "(<formula> until<window> <formula>)"),
        "(<formula> since<window> <formula>)",
    ),
    "unary": ("always", "eventually", "historically", "once"),
    "joint": ("and", "or", "=>"),
}
_SIGNALS = {
    "atom": ("<value> <compare> <value>", "flag", "<value> in [<value>..<value>]"),
    "value": (
        "x",
        "y",
        "<n>",
        "<n>m",
        "(<value> <operator> <value>)",
        "sqrt(<value>)",
        "max(<value>, <value>)",
    ),
    "operator": tuple("+-*/%"),
}
_REQUIREMENTS = {
    "atom": (
        *("<test>", "distance(ego, others) <compare> <length>", "ttc(<who>, <who>) <compare> <time>"),
        *("pet(ego, other) > <time>", "rss_margin(ego, other, reaction: <time>) > <length>"),
        *('signal("x") > <n>', 'sensor_lost("x")', "sensor_lost()", "headway(ego, others) > <time>"),
    )
}
_SCENARIOS = {
    "scenario": (
        "scenario top:\n ego, other: vehicle\n gap: length\n keep(gap in <range>)\n<more><more> do <phase>",
    ),
    "more": (
        *("", "", " keep(<test>)\n", " keep(default <test>)\n"),
        " cover(c, expression: <speed>, unit: kph, range: [<n>..<n>], every: <n>)\n",
        " record(r, expression: <length>, unit: m)\n",
    ),
    "lengths": ("<length>", "[5m..50m]", "[5m..50m]", "[<n>m..<n>m]"),
    "range": ("[5m..50m]", "[5m..50m]", "[0m..<n>m]"),
    "speeds": ("<speed>", "[30kph..90kph]", "[<n>kph..<n>kph]"),
    "duration": ("", "duration: <time>", "duration: [1s..5s]", "duration: [<n>s..<n>s]"),
    "phase": (
        *("parallel(<duration>):\n{ego.drive()\n<phase>}", "serial(<duration>):\n{<phase><phase>}"),
        *("one_of:\n{<phase><phase>}", "<step>", "<step>", "<step>"),
    ),
    "step": (
        *["other.drive(<duration>) with:\n{<modifier>\n}"] * 3,
        *(
            "<who>.drive(<duration>) with:\n{<modifier>\n<modifier>\n}",
            "wait elapsed(<time>)\n",
            "wait <test>\n",
        ),
    ),
    "at": ("", ", at: start", ", at: end"),
    "modifier": (
        *("speed(<speeds><at>)", "speed(<speeds>, faster_than: ego<at>)", "lane(<n><at>)", "keep_lane()"),
        *(
            "position(<lengths>, ahead_of: ego<at>)",
            "position(time: <time>, behind: ego<at>)",
            "until <test>",
        ),
        *(
            "change_speed(<speeds>)",
            "acceleration(<n>mpsps)",
            "change_lane(<n>, left)",
            "lateral(<lengths><at>)",
        ),
    ),
}


def formula(rng):
    """Over the signals x, y and flag."""
    return _expanded("<formula>", _TERMS | _SIGNALS, rng)


def requirement(rng):
    """Over the actors ego and other, and the parameter gap."""
    return _expanded("always <formula>", _TERMS | _REQUIREMENTS, rng)


def setting(rng):
    name = rng.choice(
        ("gap", "gap", "side", "ego.length", "test.seed", "test.style", "road.origin", "road.corridor")
    )
    return _expanded(
        f"{name}={rng.choice(('<lengths>', '<extreme>', '<extreme>m', '<test>'))}", _TERMS | _SCENARIOS, rng
    )


def scenario(rng):
    lines, depth = [], 1
    for line in _expanded("<scenario>", _TERMS | _SCENARIOS, rng).split("\n"):
        depth += line.count("{") - line.count("}")
        lines.append(line if line.startswith((" ", "scenario")) else " " * depth + line.lstrip("{}"))
    return "\n".join(lines).replace("():", ":")


def _expanded(text, rules, rng, depth=0):
    def chosen(match):
        options = NUMBERS if match[1] == "extreme" else rules[match[1]]
        option = rng.choice(options) if depth < 6 else min(rng.sample(options, len(options)), key=_branches)
        return _expanded(option, rules, rng, depth + 1)

    return re.sub(r"<(\w+)>", chosen, text)


def _branches(option):
    return len(re.findall(r"<(?:phase|formula|test|value|length|speed|time|factor|extreme)>", option))
