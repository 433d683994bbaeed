"""Matching frame after frame, with or without a memory of who belonged to whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Integers, Mask
from roadtest.core.compiled import kernel
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.indexing import Index, count_of, nearest_of, starts_of
from roadtest.perception.matching.assignment import Graph, State, assign, blank_state, heaviest
from roadtest.perception.matching.candidates import Pairs, TrackPairs
from roadtest.perception.matching.distances import Ruler
from roadtest.perception.scene.arranging import Scene


@dataclass(frozen=True, eq=False)
class Matches:
    pairs: Pairs
    of_reference: Index
    """For each row, its pair, or -1."""
    of_output: Index

    @cached_property
    def reference_partner(self) -> Index:
        """For each reference row, the output's row, or -1."""
        return np.asarray(np.append(self.pairs.output, np.int32(-1))[self.of_reference])

    @cached_property
    def output_partner(self) -> Index:
        return np.asarray(np.append(self.pairs.reference, np.int32(-1))[self.of_output])


class Matcher:
    """Chooses among pairs that are all within their threshold."""

    def __init__(self, scene: Scene, oracle: Oracle, ruler: Ruler, pairs: Pairs) -> None:
        self._scene, self._oracle, self.pairs = scene, oracle, pairs
        reference = scene.reference
        self._frame_starts = starts_of(reference["frame"], len(scene.frames)).astype(np.int64)
        if oracle.matching.objective == "most_similarity":
            self._weight = 1 - pairs.cost / ruler.scales[reference["group"][pairs.reference]]
        else:
            # One more pair outweighs any saving in distance.
            self._weight = np.diff(self._frame_starts).max(initial=0) + 1 - pairs.cost / ruler.scales.max()
        self._order = np.zeros(0, np.int64)
        if oracle.matching.algorithm != "hungarian":
            self._order = greedy_order(scene, pairs, by_score=oracle.matching.algorithm == "greedy_by_score")

    def in_each_frame(self, reference_on: Mask, output_on: Mask) -> Matches:
        """One to one, without regard to tracks."""
        return self._run(reference_on, output_on, np.ones(len(self.pairs), np.bool_), "nothing")

    def match(self, reference_on: Mask, output_on: Mask) -> Matches:
        """As the oracle says."""
        tracks, pairs = self._oracle.tracks, self.pairs
        allowed = reference_on[pairs.reference] & output_on[pairs.output]
        if tracks.unit == "track":
            allowed[allowed] = of_whole_tracks(self._track_pairs, allowed)[allowed]
        matches = self._run(
            reference_on, output_on, allowed, tracks.keep if tracks.unit == "subsequence" else "nothing"
        )
        cardinality = self._oracle.matching.cardinality
        for rows, chosen, shares in (
            (pairs.reference, matches.of_reference, cardinality in ("1:n", "n:n")),
            (pairs.output, matches.of_output, cardinality in ("n:1", "n:n")),
        ):
            if shares:
                spare = np.flatnonzero(allowed & (chosen[rows] < 0))
                nearest = spare[nearest_of(rows[spare], pairs.cost[spare])]
                chosen[rows[nearest]] = nearest
        return matches

    @cached_property
    def _track_pairs(self) -> TrackPairs:
        return TrackPairs.of(self.pairs, self._scene.reference["track"], self._scene.output["track"])

    def _run(self, reference_on: Mask, output_on: Mask, allowed: Mask, keep: str) -> Matches:
        (reference, output), pairs = self._scene.lists, self.pairs
        weight = np.where(allowed & reference_on[pairs.reference], self._weight, 0.0)
        state = blank_state(len(reference), output_on)
        turns = np.zeros(len(reference), np.int32)
        if keep == "previous_frame":
            turns = shared_turns(self._scene, self._oracle, reference_on, output_on)
        memory = np.full((2, 0 if keep == "nothing" else count_of(reference["track"])), -1, np.int32)
        graph = Graph(pairs.starts, pairs.reference, pairs.output, weight)
        _follow(
            graph, state, self._frame_starts, self._order, reference["track"], output["track"], turns, memory
        )
        return _matches(pairs, state.chosen)


def _matches(pairs: Pairs, of_reference: Index) -> Matches:
    of_output, chosen = np.full(pairs.outputs, -1, np.int32), of_reference[of_reference >= 0]
    of_output[pairs.output[chosen]] = chosen
    return Matches(pairs, of_reference, of_output)


def of_whole_tracks(tracks: TrackPairs, usable: Mask) -> Mask:
    """Which pairs belong to the one-to-one matching of tracks that has the most usable pairs."""
    matched = np.zeros(len(tracks.reference), np.bool_)
    counts = np.bincount(tracks.of_pair[usable], minlength=len(matched)).astype(float)
    matched[heaviest(tracks.reference, tracks.output, counts)] = True
    return matched[tracks.of_pair] & usable


def shared_turns(scene: Scene, oracle: Oracle, reference_on: Mask, output_on: Mask) -> Index:
    """For each reference row, how many frames so far have held its class in both lists."""
    groups = [boxes["group"] * (not oracle.crosses_classes) for boxes in scene.lists]
    held = np.zeros((2, len(scene.frames), max(*map(count_of, groups), 1)), np.bool_)
    for own, boxes, group, on in zip(held, scene.lists, groups, (reference_on, output_on), strict=True):
        own[boxes["frame"][on], group[on]] = True
    return np.asarray(
        np.cumsum(held[0] & held[1], axis=0, dtype=np.int32)[scene.reference["frame"], groups[0]]
    )


def greedy_order(scene: Scene, pairs: Pairs, by_score: bool) -> Integers:
    """In each frame the nearest pair first, or else the surest output, and of equals the later."""
    frame = scene.reference["frame"][pairs.reference]
    if not by_score:
        return np.lexsort((pairs.cost, frame))
    return np.lexsort((pairs.cost, -pairs.output, -scene.output["score"][pairs.output], frame))


def greedily(pairs: Pairs, order: Integers, allowed: Mask) -> Matches:
    state = blank_state(pairs.references, np.ones(pairs.outputs, np.bool_))
    _take(Graph(pairs.starts, pairs.reference, pairs.output, allowed.astype(float)), state, order)
    return _matches(pairs, state.chosen)


@kernel
def _take(graph: Graph, state: State, order: Integers) -> None:
    for edge in order:
        if (
            graph.weight[edge] > 0
            and state.chosen[graph.row[edge]] < 0
            and state.available[graph.column[edge]]
        ):
            state.chosen[graph.row[edge]], state.available[graph.column[edge]] = edge, False


@kernel
def _follow(
    graph: Graph,
    state: State,
    frame_starts: Integers,
    order: Integers,
    reference_track: Index,
    output_track: Index,
    turns: Index,
    memory: Index,
) -> None:
    """`memory` holds each reference track's last partner and the turn of that match, or is empty."""
    for frame in range(len(frame_starts) - 1):
        first, last = frame_starts[frame], frame_starts[frame + 1]
        remembered = last if memory.shape[1] else first
        for row in range(first, remembered):
            partner, turn = memory[0, reference_track[row]], memory[1, reference_track[row]]
            for edge in range(graph.starts[row], graph.starts[row + 1] if turn >= turns[row] - 1 else 0):
                column = graph.column[edge]
                if output_track[column] == partner and graph.weight[edge] > 0 and state.available[column]:
                    state.chosen[row], state.available[column] = edge, False
        if len(order):
            _take(graph, state, order[graph.starts[first] : graph.starts[last]])
        else:
            assign(graph, state, first, last)
        for row in range(first, remembered):
            if state.chosen[row] >= 0:
                memory[0, reference_track[row]] = output_track[graph.column[state.chosen[row]]]
                memory[1, reference_track[row]] = turns[row]
