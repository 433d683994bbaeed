"""Small changes to a good file, most of which leave it good enough to get past the parser."""

import io
import json
import re

import polars as pl

NUMBERS = (
    *(
        "0",
        "-0",
        "-1",
        "1",
        "2",
        "3",
        "0.5",
        "100",
        "1000",
        "1000000",
        "1e-9",
        "1e-320",
        "1e9",
        "1e12",
        "1e18",
    ),
    *("-1e12", "1e30", "1e308", "1e999", "nan", "inf", "-inf", "4294967296", "9223372036854775808"),
    *("9" * 400, "9" * 5000),
)
MARKS = (
    *"()[]{}<>:;,.=-+*/%\\\"'#@?!|&_ \t\n\r\0",
    "..",
    "\ufeff",
    "\u2028",
    "\u00b2",
    "\u0663",
    "\U0001f697",
)
VALUES = (None, True, 0, -1, 2**70, 1e308, 0.5, "", "x", [], [[]], [0], ["x"], {}, {"x": 1})
_TOML = (
    "true",
    '""',
    '"x"',
    '"5kg"',
    '"nan m"',
    '"1e999m"',
    "[]",
    "[[]]",
    "[2, 1]",
    '["x"]',
    "{}",
    "2020-01-01",
)
_NUMBER, _WORD = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:[eE][-+]?\d+)?"), re.compile(r"[A-Za-z_]\w*")
_ASSIGNED, _UNIT = re.compile(r"(?<== ).*"), re.compile(r"(?<=\d)[a-z]+")


def mutated(text, others, rng):
    """One to three changes. `others` is a text of the same kind, which lends words and lines."""
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        text = rng.choice(_CHANGES)(text, others, rng) or text
    return text


def _replaced(pattern, text, new, rng):
    # Looking from a random place on spares a search of the whole of a large file.
    found = [*pattern.finditer(text, start := rng.randrange(len(text) + 1) - 400, start + 800)]
    if found := found or [*pattern.finditer(text, 0, 20_000)]:
        old = rng.choice(found)
        return text[: old.start()] + new + text[old.end() :]
    return text


def _number(text, _, rng):
    return _replaced(_NUMBER, text, rng.choice(NUMBERS), rng)


def _word(text, others, rng):
    return _replaced(
        _WORD, text, rng.choice(_WORD.findall(rng.choice((text, others))[:20_000]) or ["x"]), rng
    )


def _value(text, others, rng):
    if _ASSIGNED.search(text, 0, 20_000):
        return _replaced(_ASSIGNED, text, rng.choice(_TOML + NUMBERS), rng)
    return _replaced(_UNIT, text, rng.choice(("", "m", "s", "kph", "deg", "mpsps", "km", "h", "ms")), rng)


def _line(text, others, rng):
    lines = text.split("\n")
    at, lent = rng.randrange(len(lines)), rng.choice(rng.choice((text, others)).split("\n"))
    indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
    lines[at : at + 1] = rng.choice(([], [lines[at]] * 2, [lines[at], indent + lent.lstrip()], [lent]))
    return "\n".join(lines)


def _character(text, _, rng):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice((rng.choice(MARKS) + text[at + rng.randrange(2) :], text[at + 9 :], ""))


_CHANGES = (*[_number] * 4, *[_word] * 2, *[_line] * 2, _value, _character)


def damaged(content, rng):
    """Cut off, or with a few bytes overwritten. Binary formats describe themselves near their ends."""
    at = rng.choice((rng.randrange(len(content)), max(len(content) - rng.randrange(1, 2000), 0)))
    return content[:at] + rng.choice((b"", *[rng.randbytes(2) + content[at + 2 :]] * 3))


def altered_json(content, rng):
    """One value, anywhere, is left out or replaced."""
    holder = document = json.loads(content)
    while holder:
        key = rng.choice([*holder] if isinstance(holder, dict) else range(len(holder)))
        if holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.8:
            holder = holder[key]
            continue
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(VALUES)
        break
    return json.dumps(document).encode()


def altered_table(table, rng):
    """As Parquet, with a column left out, or of another type or value."""
    name, content = rng.choice(table.columns), io.BytesIO()
    value = pl.lit(rng.choice((None, True, -1, 2**62, 1e308, float("nan"), "", "x", b"x", [1.0])))
    changes = (table.drop(name), table.clear(), pl.concat([table, table]))
    rng.choice((*changes, *[table.with_columns(value.alias(name))] * 6)).write_parquet(content)
    return content.getvalue()
