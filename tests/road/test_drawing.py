import numpy as np
import pytest

from roadtest.road.corridors import HEADING
from roadtest.road.loading import load_road
from tests.road.maps import PUBLIC_MAPS, element, geometry, lane, road, section
from tests.road.tables import is_inside, points_of, rows_of


def mark(kind, start=0):
    return element("roadMark", sOffset=start, type=kind)


def listed(polylines):
    return [polyline.tolist() for polyline in polylines]


def test_a_straight_road_needs_only_its_corners():
    drawing = load_road("straight").drawing_around(np.arange(0, 250), -5, 50)
    start, end = drawing.solid[0][:, 0]
    assert -100 < start <= -50
    assert 299 <= end < 350
    assert listed(drawing.surfaces) == [[[start, -11.5], [end, -11.5], [end, 1], [start, 1], [start, -11.5]]]
    assert listed(drawing.solid) == [[[start, y], [end, y]] for y in (-10.5, 0)]
    assert listed(drawing.dashed) == [[[start, y], [end, y]] for y in (-7, -3.5)]


def test_both_carriageways_are_drawn_as_far_as_the_road_goes(load):
    left = [lane(1, width=2, type="median"), lane(2, mark("solid"))]
    road_map = load(road(section(lane(-1, mark("solid"), mark("broken", 80)), left=left)))
    drawing = road_map.drawing_around(70, 0, 500)
    assert [(*surface.min(axis=0), *surface.max(axis=0)) for surface in drawing.surfaces] == [
        (0, -3.5, 100, 0),
        (0, 2, 100, 5.5),
    ]
    assert listed(drawing.solid) == [[[0, -3.5], [80, -3.5]], [[0, 5.5], [100, 5.5]]]
    assert listed(drawing.dashed) == [[[80, -3.5], [100, -3.5]]]
    assert road_map.drawing_around([300, np.nan], 0, 50).surfaces == ()
    assert road_map.drawing_around([], [], 50).surfaces == ()


def test_a_junction_is_drawn_with_its_furniture():
    drawing = load_road("t-junction").drawing_around(0, 0, 30)
    assert listed(line.round(6) for line in drawing.stop_lines) == [[[3.5, -22.25], [0, -22.25]]]
    assert [(sign.kind, round(sign.x, 6), sign.y) for sign in drawing.signs] == [("stop", 4.75, -22.25)]
    assert len(drawing.crossings) == 3
    assert is_inside(drawing.crossings, -19j)
    assert is_inside(drawing.sidewalks, 5j)
    for x in np.arange(-15.1, 15):
        for y in np.arange(-15.1, 4):
            is_beyond_kerb = abs(complex(abs(x), y) - (16.25 - 16.25j)) - 12
            assert abs(is_beyond_kerb) < 0.05 or is_inside(drawing.surfaces, complex(x, y)) == (
                is_beyond_kerb > 0
            )


@pytest.mark.parametrize("radius", [8, 50, 1000])
def test_a_circle_is_drawn_within_five_centimetres_with_few_points(load, radius):
    length = 2 * np.pi * radius
    plan = [geometry("arc", length, curvature=1 / radius)]
    road_map = load(road(section(lane(-1, mark("solid"))), plan=plan, length=length))
    (line,) = road_map.drawing_around(0, 0, length).solid
    edge = radius + 3.5
    assert np.hypot(*(line - [0, radius]).T) == pytest.approx(edge)
    assert np.hypot(*((line[1:] + line[:-1]) / 2 - [0, radius]).T).min() > edge - 0.05
    fewest = np.pi / np.arccos(1 - 0.05 / edge)
    assert len(line) < 2.5 * fewest


@pytest.mark.parametrize("name", PUBLIC_MAPS)
def test_the_corridors_of_a_public_map_lie_on_the_drawn_surface(public_maps, name):
    road_map = public_maps(name)
    corridors = road_map.all_corridors
    for index in range(0, len(corridors.rows), 1 + len(corridors.rows) // 8):
        rows = rows_of(corridors, index)[1]
        point = points_of(rows)[len(rows) // 2] - 0.5 * np.exp(1j * (rows[len(rows) // 2, HEADING] - 0.2))
        assert is_inside(road_map.drawing_around(point.real, point.imag, 20).surfaces, point)
