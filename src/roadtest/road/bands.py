"""Bands: lane edges that run on side by side from strip to strip, whatever the lanes' ids do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from roadtest.road.lanes import PAVED_TYPES
from roadtest.road.strips import SLIVER_WIDTH, Strip

MAX_JUMP = 0.1 + 1e-9  # m; a larger sideways jump ends a band
MIN_STRIP_LENGTH = 0.01  # m; shorter strips come from rounding, where two records were meant to coincide

Edges = tuple[int, ...]
"""Indices into a strip's edges, from right to left."""


@dataclass(frozen=True, slots=True)
class Band:
    parts: tuple[tuple[Strip, Edges], ...]

    @property
    def start(self) -> float:
        return self.parts[0][0].start

    @property
    def end(self) -> float:
        return self.parts[-1][0].end


def follow(strips: Iterable[Strip], pick: Callable[[Strip], Iterable[Edges]]) -> list[Band]:
    """Join the edges that `pick` finds in each strip into bands that are as long as can be."""
    chains: list[list[tuple[Strip, Edges]]] = []
    unbroken: list[list[tuple[Strip, Edges]]] = []
    for strip in strips:
        if strip.end - strip.start < MIN_STRIP_LENGTH:
            continue
        waiting, unbroken = unbroken, []
        for edges in pick(strip):
            match = next((i for i, chain in enumerate(waiting) if _meet(*chain[-1], strip, edges)), None)
            if match is None:
                chains.append([])
            unbroken.append(chains[-1] if match is None else waiting.pop(match))
            unbroken[-1].append((strip, edges))
    return [Band(tuple(chain)) for chain in chains]


def adjacent_lanes(strip: Strip, wanted: Callable[[int], bool]) -> list[Edges]:
    """The edges of each run of neighbouring lanes whose indices are `wanted`."""
    present = [index for index in range(len(strip.lanes)) if strip.width(index) >= SLIVER_WIDTH]
    runs = [list(run) for is_wanted, run in groupby(present, wanted) if is_wanted]
    return [(*run, run[-1] + 1) for run in runs]


def paved_surfaces(strip: Strip) -> Sequence[Edges]:
    """The right and left edge of each run of lanes that a car may be on."""
    runs = adjacent_lanes(strip, lambda index: strip.lanes[index].type in PAVED_TYPES)
    return [(run[0], run[-1]) for run in runs]


def _meet(before: Strip, ending: Edges, after: Strip, starting: Edges) -> bool:
    return len(ending) == len(starting) and all(
        abs(before.edges[old].at(before.end) - after.edges[new].a) <= MAX_JUMP
        for old, new in zip(ending, starting, strict=True)
    )
