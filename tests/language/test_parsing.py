import csv

import pytest

from roadtest.core.errors import InputError
from roadtest.language.loading import check_syntax, load_scenario
from roadtest.language.parsing.parser import build_parser

KEYWORDS = """
action actor and as bool call cover def default do elapsed emit enum event every export expression extend
external factor fall global hard if import in inherits is keep list m modifier namespace not of offset on
one_of only or parallel range record rise s sample scenario serial SI struct type undefined unit until
use var wait
"""
SMALL = "scenario main: # é\n    ego: car\n\n    do ego.drive() with:\n        speed(\n  5mps)\n"


def test_the_public_files_parse_unless_they_are_invalid(data):
    with (data / "scenarios" / "index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    assert len(rows) > 200
    for row in rows:
        path = data / "scenarios" / row["path"]
        if row["valid_syntax"] == "true":
            check_syntax(path)
        else:
            with pytest.raises(InputError) as caught:
                check_syntax(path)
            assert f"first error at {caught.value.location.line}:" in row["note"]


def test_every_keyword_can_name_a_field(sketch):
    words = KEYWORDS.split()
    scenario = sketch("\n".join(f"{word}: int\nkeep(1 < ({word}))" for word in words))
    assert [parameter.name for parameter in scenario.parameters] == words


def test_the_corners_of_the_grammar_parse(write):
    text = r'''
        import a.b
        namespace n use null, std
        export *, m::*, ::x, |odd name|
        unit |a/b| of ::length is SI(m: 1, factor: 1e3, offset: -0.5)
        enum e: [a, b = 0x1F, c = e!a]
        extend e: [d]
        extend float:
            def half() -> float is expression it / 2
        global g, h: list of range of length = [[1m..2m], range(3m, 4|a/b|)]
        modifier vehicle.gently of vehicle.drive:
            on @x.y as z if z.speed > 1mps:
                call a.b(1, c: 2)
                emit done(at: 1)
        action vehicle.act inherits vehicle.base(flag == true):
            var v, w: int = sample(a[0].as(int) + \
                .5, every(1s, offset: 2s), -1)
            event done(at: int = 1)
            event near is rise(not a.is(b) => c in [1..2] ? x : y)
            def f(x: string = """two
        lines""") is only external a.b(c: 'd')
            remove_default(a.b)
            do serial: serial(duration: 1s):
                wait: wait elapsed([1s..2s])
                one_of:
                    drive() with:
                        named: speed(1mps)
                        until @done
                    parallel():
                        call f()
                with:
                    keep(hard -x % 2 != +1.0)
            with:
                keep(default (a))
    '''
    check_syntax(write(text))


@pytest.mark.parametrize(
    ("member", "column", "message"),
    [
        ("x: speed = 30 kph", 19, "a unit must touch its number"),
        ("keep(x = 3)", 12, "Compare with '=='"),
        ("keep(a && b)", 12, "Write 'and' or 'or'"),
        ("x: float = 5.", 18, "digits after its point"),
        ('x: string = "open', 17, "does not end"),
        ("// note", 5, "Start a comment with '#'"),
        ("f(a: 1, 2)", 13, "without a name follows a named one"),
        ("f(1,)", 9, "Remove the comma"),
        ("keep(x > (1)", 9, "never closed"),
        ("x: int = 99999999999999999999", 14, "too large"),
        ("x: list of list of int", 8, "there is no list of list"),
        ("do serial", 14, "a ':' is missing"),
        ("do seriel:\n        a()", 8, "Did you mean 'serial'"),
        ("do a.drive() with", 18, "Write 'with:'"),
        ("x: time = [1..5]s", 21, "[1s..5s]"),
        ("do a(duration: in [1s..5s])", 20, "without 'in'"),
        ("cover(x, every=100)", 19, "'every:'"),
        ("!x := sample(y, @end)", 6, "var x: TYPE = sample(...)"),
        ("do mix:\n        a()", 8, "parallel(overlap: any)"),
    ],
)
def test_a_slip_gets_its_place_cause_and_remedy(write, member, column, message):
    with pytest.raises(InputError) as caught:
        check_syntax(write(f"scenario main:\n    {member}\n"))
    assert (caught.value.location.line, caught.value.location.column) == (2, column)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("struct a:\n    x: int\n  y: int\n", 3, "matches no block"),
        ("struct a:\n    x: int\n        y: int\n", 3, "no block is open"),
        ("struct a:\nstruct b\n", 2, "block is missing"),
        ("struct a:\n", 1, "block is missing"),
        ("struct a:\n    keep(x\n    y: int\n", 3, "bracket on line 2"),
        ("struct a:\n    do b()\n", 2, "cannot stand in this struct"),
        ("struct a\nimport b\n", 2, "imports must come first"),
    ],
)
def test_a_wrong_layout_is_located(write, text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        check_syntax(write(text))
    assert caught.value.location.line == line


@pytest.mark.parametrize(
    "text",
    [
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\r"),
        SMALL.replace("    ", "\t"),
        SMALL.replace("    ego:", "  \tego:")
        .replace("        speed", "\t speed")
        .replace("    do", " " * 8 + "do"),
        SMALL.replace("    ego", "\f    ego"),
        "\ufeff" + SMALL,
        SMALL.rstrip(),
        SMALL + "  # the end",
    ],
)
def test_line_ends_tabs_and_a_bom_change_nothing(tmp_path, text):
    path = tmp_path / "a.osc"
    path.write_bytes(text.encode())
    (relation,) = load_scenario(path).scenario.root.relations
    assert (relation.span.low.value, relation.origin.location.line, relation.origin.text) == (
        5,
        5,
        "speed( 5mps)",
    )


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings_are_refused(tmp_path, encoding):
    path = tmp_path / "a.osc"
    path.write_bytes(SMALL.encode(encoding))
    with pytest.raises(InputError, match=r"a\.osc:1:\d+: this file is not UTF-8"):
        check_syntax(path)


@pytest.mark.parametrize("name", ["missing.osc", "."])
def test_what_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="there is no file"):
        check_syntax(tmp_path / name)


def test_the_cache_is_private_and_may_be_broken_or_impossible(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    build_parser()
    (cache,) = tmp_path.rglob("*.pickle")
    assert not cache.parent.stat().st_mode & 0o077
    cache.write_bytes(cache.read_bytes()[:500])
    build_parser().parse("struct a\n")

    cache.unlink()
    cache.parent.chmod(0o777)
    build_parser()
    assert not cache.exists()

    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    build_parser().parse("struct a\n")
