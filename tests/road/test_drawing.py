import numpy as np
import pytest

from roadtest.road.loading import load_road
from tests.road.maps import PUBLIC_MAPS, element, geometry, lane, road, section


def mark(kind, start=0):
    return element("roadMark", sOffset=start, type=kind)


def listed(polylines):
    return [polyline.tolist() for polyline in polylines]


def test_a_straight_road_needs_only_its_corners():
    drawing = load_road("straight").drawing(0, -50, 300)
    assert listed(drawing.surfaces) == [[[-50, -11.5], [300, -11.5], [300, 1], [-50, 1], [-50, -11.5]]]
    assert listed(drawing.solid) == [[[-50, y], [300, y]] for y in (-10.5, 0)]
    assert listed(drawing.dashed) == [[[-50, y], [300, y]] for y in (-7, -3.5)]


def test_both_carriageways_are_drawn_as_far_as_the_road_goes(load):
    left = [lane(1, width=2, type="median"), lane(2, mark("solid"))]
    road_map = load(road(section(lane(-1, mark("solid"), mark("broken", 80)), left=left)))
    drawing = road_map.drawing(1, -500, 30)
    assert [(*surface.min(axis=0), *surface.max(axis=0)) for surface in drawing.surfaces] == [
        (70, -3.5, 100, 0),
        (70, 2, 100, 5.5),
    ]
    assert listed(drawing.solid) == [[[70, -3.5], [80, -3.5]], [[70, 5.5], [100, 5.5]]]
    assert listed(drawing.dashed) == [[[80, -3.5], [100, -3.5]]]
    assert road_map.drawing(0, 200, 300).surfaces == ()


@pytest.mark.parametrize("radius", [8, 50, 1000])
def test_a_circle_is_drawn_within_five_centimetres_with_few_points(load, radius):
    length = 2 * np.pi * radius
    plan = [geometry("arc", length, curvature=1 / radius)]
    road_map = load(road(section(lane(-1, mark("solid"))), plan=plan, length=length))
    (line,) = road_map.drawing(0, 0, length).solid
    edge = radius + 3.5
    assert np.hypot(*(line - [0, radius]).T) == pytest.approx(edge)
    assert np.hypot(*((line[1:] + line[:-1]) / 2 - [0, radius]).T).min() > edge - 0.05
    fewest = np.pi / np.arccos(1 - 0.05 / edge)
    assert len(line) < 2.5 * fewest


@pytest.mark.parametrize("name", PUBLIC_MAPS)
def test_the_leftmost_lane_of_a_public_map_lies_on_one_drawn_surface(public_maps, name):
    road_map = public_maps(name)
    corridors = road_map.corridors
    for index in range(min(len(corridors.rows), 8)):
        row = corridors.rows[index] // 3
        s = corridors.start[index] + row * corridors.spacing[index] + 1
        t = corridors.table[corridors.first_row[index] + row, -1] - 1
        roads, lanes, road_s, _ = road_map.locate(np.array([index]), np.array([s]), np.array([t]))
        point = complex(*road_map.lane_center(roads[0], lanes[0], road_s[0]))
        outlines = [surface @ [1, 1j] - point for surface in road_map.drawing(index, s - 50, s + 50).surfaces]
        windings = sum(np.angle(outline[1:] / outline[:-1]).sum() for outline in outlines)
        assert windings == pytest.approx(2 * np.pi)
