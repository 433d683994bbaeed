"""Files as people save them load; broken ones give a located message and nothing else."""

import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest.core.errors import InputError
from roadtest.road.corridors import SPEED_LIMIT
from roadtest.road.loading import load_road
from roadtest.road.opendrive.document import MAX_FILE_SIZE
from tests.road.maps import crossroads, document, element, lane, road, section, signal, varied

MAP = varied()


def refusal(load, source):
    with pytest.raises(InputError) as caught:
        load(source)
    assert caught.value.remedy
    return caught.value


@pytest.mark.parametrize(
    "text",
    [
        MAP.replace("<OpenDRIVE>", '<OpenDRIVE xmlns="urn:example">'),
        re.sub(r"<(/?)", r"<\1o:", MAP).replace("<o:OpenDRIVE>", '<o:OpenDRIVE xmlns:o="urn:example">'),
        "\ufeff" + MAP.replace("\n", "\r\n"),
        MAP.encode("utf-16"),
        MAP.replace("\n", "<!-- <!ENTITY --><?tool?>"),
        MAP.replace('"driving"', '" Driving "'),
        '<!DOCTYPE OpenDRIVE SYSTEM "absent.dtd">' + MAP,
        MAP.replace("</lanes>", "</lanes>" + element("lanes", section(lane(-1, width=3)), layer="temporary")),
    ],
    ids=["namespace", "prefix", "windows", "utf-16", "comments", "capitals", "doctype", "temporary"],
)
def test_other_spellings_give_the_same_map(load_text, text):
    assert np.array_equal(load_text(text).corridors.table, load_text(MAP).corridors.table)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("<line/>", "<line <", "not well-formed"),
        ("<line/>", "<bezier/>", "<bezier> is not a known geometry"),
        ('curvature="0.01"', "", "lacks the attribute 'curvature'"),
        ('curvature="0.01"', 'curvature="0,01"', "not a finite number"),
        ('curvature="0.01"', 'curvature="NaN"', "not a finite number"),
        ('curvature="0.01"', 'curvature="1e9"', "out of range"),
        ('length="50"', 'length="-50"', "out of range"),
        ('x="50"', 'x="50.2"', "a gap of 0.2 m"),
        ('x="50" y="0" hdg="0"', 'x="50" y="0" hdg="0.2"', "a kink of 0.2 rad"),
        ('s="50" x', 's="49" x', "add up to 50 m"),
        ('length="100"', 'length="120"', "geometry ends at s = 100 m"),
        ('length="100"', 'length="1e7"', "too large"),
        ('id="2" length', 'id="1" length', "already used on line 3"),
        ('rule="LHT"', 'rule="left"', "not one of OpenDRIVE's values"),
        ('type="shoulder"', 'type="sholder"', "not one of OpenDRIVE's values"),
        ('pRange="normalized"', 'pRange="arcLength"', "its <geometry> says 100 m"),
        ('id="-2"', 'id="-3"', "where lane -2 should be"),
        ('id="-2"', 'id="-1"', "where lane -2 should be"),
        ('a="3.5"', 'a="-3.5"', "out of range"),
        ('<laneSection s="0"', '<laneSection s="5"', "no lanes before s = 5 m"),
    ],
)
def test_a_fault_is_reported_with_its_line(load_text, right, wrong, cause):
    error = refusal(load_text, MAP.replace(right, wrong, 1))
    assert cause in error.cause
    assert error.location.file.endswith("map.xodr")
    assert error.location.line == MAP[: MAP.index(right)].count("\n") + 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not well-formed"),
        (b"\x1f\x8b\x08\x00\xff", "not well-formed"),
        (MAP[:500], "not well-formed"),
        ("<OpenSCENARIO/>", "not an OpenDRIVE map"),
        (document(), "has no <road>"),
        (document(road(section(lane(-1, width=None)))), "has no width"),
        (document(road(section(lane(-1, width=(3, 0, 0, 1))))), "reach 1e+06 m"),
        (document(*(road(id=index, length=190_000) for index in range(11))), "too large"),
    ],
    ids=["empty", "compressed", "cut", "other", "roadless", "widthless", "wide", "long"],
)
def test_a_file_that_is_no_usable_map_is_refused(load_text, text, cause):
    assert cause in refusal(load_text, text).cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_refused(load_text, tmp_path, encoding):
    (tmp_path / "other.xml").write_text(road())
    external = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "other.xml").as_uri()}">]>' + document("&e;")
    assert "entities" in refusal(load_text, external.encode(encoding)).cause
    nested = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    growing = f'<!DOCTYPE a [<!ENTITY e0 "1">{nested}]>' + document(road(id="&e9;"))
    assert "entit" in refusal(load_text, growing.encode(encoding)).cause


def test_a_path_that_is_no_readable_file_is_refused(tmp_path):
    assert "No such file" in refusal(load_road, tmp_path / "absent.xodr").cause
    assert "a folder" in refusal(load_road, tmp_path).cause
    assert "cannot be read" in refusal(load_road, "nul\0.xodr").cause
    with (tmp_path / "large.xodr").open("wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)
    assert "limit of 100 MB" in refusal(load_road, tmp_path / "large.xodr").cause


def test_a_map_knows_its_name_and_its_resolved_file(tmp_path, monkeypatch):
    (tmp_path / "town.xodr").write_text(MAP)
    monkeypatch.chdir(tmp_path)
    road_map = load_road("town.xodr")
    assert (road_map.name, road_map.file) == ("town", tmp_path.resolve() / "town.xodr")


SIGNS = element("signals", signal("206", (-1, -1)), signal("274", s=30, value=30, unit="km/h"), signal("293"))
JUNCTION = document(*crossroads(more={"S": [SIGNS]}))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('elementType="junction"', 'elementType="crossing"', "not one of OpenDRIVE's values"),
        (' connectingRoad="WN"', "", "lacks the attribute 'connectingRoad'"),
        ('from="-1"', 'from="-1.5"', "not a whole number"),
        ('fromLane="-1"', 'fromLane="all"', "not a finite number"),
        ('unit="km/h"', 'unit="knots"', "not one of OpenDRIVE's values"),
        ('orientation="+"', 'orientation="up"', "not one of OpenDRIVE's values"),
        ("</OpenDRIVE>", '<junction id="J"/></OpenDRIVE>', "already used on line"),
        ('length="20" junction', 'length="30000" junction', "junction 'J' too large"),
    ],
)
def test_a_fault_in_a_link_or_sign_is_reported_with_its_line(load_text, right, wrong, cause):
    error = refusal(load_text, JUNCTION.replace(right, wrong, 1))
    assert cause in error.cause
    assert error.location.line == JUNCTION[: JUNCTION.index(right)].count("\n") + 1


ODD_VALUES = [
    "",
    "x",
    "J",
    "W",
    "WE",
    *map(str, (0, -1, 1, 0.05, -0.05, 1e-9, 1e-300, 99.99, 1e5, 1e30, -1e30, np.inf)),
]


def mutations_of(text):
    values = [match.span(1) for match in re.finditer(r'"([^"]*)"', text)]
    elements = [match.span(1) for match in re.finditer(r"(?s)(?=(<(\w+)(?:[^>]*/>|\b.*?</\2>)))", text)]
    changes = st.lists(
        st.tuples(st.sampled_from(values), st.sampled_from(ODD_VALUES)), min_size=1, max_size=2
    )
    return changes | st.lists(st.tuples(st.sampled_from(elements), st.just("")), min_size=1, max_size=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "mutations"), [(each, mutations_of(each)) for each in (MAP, JUNCTION)], ids=["roads", "junction"]
)
@settings(max_examples=300)
@given(choices=st.data())
def test_a_mutated_map_loads_whole_or_is_refused(load_text, text, mutations, choices):
    for (start, end), replacement in sorted(choices.draw(mutations), reverse=True):
        text = text[:start] + replacement + text[end:]
    with suppress(InputError):
        road_map = load_text(text)
        corridors = road_map.all_corridors
        assert np.isfinite(np.delete(corridors.table, SPEED_LIMIT, axis=1)).all()
        assert (corridors.table[:, SPEED_LIMIT] > 0).all()
        road_map.locate(np.arange(len(corridors.rows)), corridors.start, corridors.end * 0)
        for x, y in corridors.table[corridors.first_row, :2]:
            assert road_map.drawing_around(x, y, 50).surfaces
        for index in range(len(road_map.junctions.movements)):
            assert np.isfinite(road_map.crossings(road_map.junctions.movements[index].corridor)).all()
            assert not (road_map.junctions.gives_way(0, index) and road_map.junctions.gives_way(index, 0))
