"""Reads corridors' tables for tests."""

import numpy as np

from roadtest.road.corridors import HEADING, X, Y


def rows_of(corridors, index):
    """The s of each row, and the rows."""
    first, count = corridors.first_row[index], corridors.rows[index]
    return corridors.start[index] + corridors.spacing[index] * np.arange(count), corridors.table[first:][
        :count
    ]


def points_of(rows, t=0.0):
    return rows[:, X] + 1j * rows[:, Y] + 1j * t * np.exp(1j * rows[:, HEADING])


def column_at(corridors, index, column, s):
    row_s, rows = rows_of(corridors, index)
    return np.interp(s, row_s, rows[:, column])


def world(road_map, roads, s, t):
    """The points at OpenDRIVE's coordinates."""
    points = np.empty(len(s), dtype=complex)
    for road in set(roads):
        x, y = road_map.roads[road].line.at(s[roads == road]).beside(t[roads == road])
        points[roads == road] = x + 1j * y
    return points


def is_inside(outlines, point):
    around = (outline @ [1, 1j] - point for outline in outlines)
    return any(abs(np.angle(each[1:] / each[:-1]).sum()) > np.pi for each in around)
