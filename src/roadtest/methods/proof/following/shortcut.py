"""Proving cells, and pieces of them, by tables of safe gaps. The forms of a cell hold for each piece too."""

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.methods.proof.cells import Cells, Partition
from roadtest.methods.proof.following import clearing
from roadtest.methods.proof.following.advice import Advice, advice_on
from roadtest.methods.proof.following.clearing import CENTRE, SAMPLE, SPREAD
from roadtest.methods.proof.following.tables import Tables
from roadtest.methods.proof.loop.handover import EACH, IDLE_ROOM, ONCE, OWN_SPEED, ROOM
from roadtest.methods.proof.sets.codes import PROVED, UNKNOWN
from roadtest.methods.proof.sets.machine import KNOWN, REST

_HALVINGS, _EARLIER, _HOPELESS = 2, 2, 2.0
_BLURRED, _LONGER = 0.5, 0.4
"""Once the form of the ego's speed has an error of so many m/s, the next run goes on for so many seconds."""


class Shortcut:
    """For the cells of one run of the tape, which depends on the axes `inputs`.

    It proves the cells that it can. New tables are made only for those that are `hopeful`.
    """

    def __init__(self, tables: Tables, cells: Cells, told: Floats, inputs: Integers, hopeful: Mask) -> None:
        self._tables, self._told, self._inputs, self._axes = tables, told, inputs, cells.low.shape[1]
        self._low, self._high = cells.low[:, inputs], cells.high[:, inputs]
        times, speeds, each = tables.handover.times, told[:, ONCE + OWN_SPEED :: EACH], np.arange(len(cells))
        sharp = (speeds[..., KNOWN] > 0) & ((speeds[..., REST] < _BLURRED) | (times < 0))
        last = np.minimum(np.cumprod(sharp, axis=1).sum(axis=1), len(times) - 1)
        longer = _LONGER * np.where(speeds[each, last, KNOWN], 1, 3)
        self._samples = np.stack([np.zeros_like(last), last], axis=1)
        self._until = (np.maximum(times[last], 0.0) + longer) / tables.dt + 1
        self._advice = self._clear(cells, each, hopeful & (cells.status == UNKNOWN))

    def divide(
        self, partition: Partition, feasible: Floats, cells: Cells, scores: Floats
    ) -> tuple[Cells, Integers]:
        """Halve the cells, and their halves for as long as the forms are fine enough to tell those apart.

        `feasible` is about the share of each cell that is.
        """
        compared = self._advice.compared
        pieces, origins = partition.halve(
            cells, np.where(compared[:, None], self._scores(self._advice), scores)
        )
        fresh = np.flatnonzero((pieces.urgency > 0) & compared[origins])
        for left in range(_HALVINGS, -1, -1):
            some, sources = pieces[fresh], origins[fresh]
            advice, unknown = (
                self._clear(some, sources, np.ones(len(fresh), np.bool_)),
                some.status == UNKNOWN,
            )
            some.urgency[:] = partition.volumes(some) * feasible[sources] * advice.promise * unknown
            pieces[fresh], again = some, advice.divisible & unknown
            if not (left and again.any()):
                break
            halves, own = partition.halve(some[again], self._scores(advice)[again], len(pieces) - len(cells))
            fresh, count = fresh[again], len(pieces)
            places = np.append(np.arange(count), fresh[own[len(fresh) :]])
            pieces, origins = pieces[places], origins[places]
            fresh = np.append(fresh, np.arange(count, len(places)))
            pieces[fresh] = halves
        return pieces, origins

    def _scores(self, advice: Advice) -> Floats:
        scores = np.zeros((len(advice.scores), self._axes))
        scores[:, self._inputs] = advice.scores
        return scores

    def _clear(self, pieces: Cells, cells: Integers, hopeful: Mask) -> Advice:
        """Each piece lies in the cell with that number."""
        tables, told, symbols = self._tables, self._told, self._symbols(pieces, cells)
        found, ends = np.zeros((len(cells), clearing.FIELDS)), np.zeros((ONCE, 2, len(cells)))
        clearing.restrict_all(ends, symbols, cells, told)
        leads, since = tables.leads(ends[:, 0], ends[:, 1])
        bounds = tables.speeding_up(ends[:, 0], ends[:, 1])
        # Where the forms blur before the lead's last change of speed, a table for all of its plan may do.
        roams = tables.handover.may_roam & (since > tables.handover.times[self._samples[cells, 1]])
        leads[roams], since[roams] = tables.roaming(ends[:, 0], ends[:, 1])[roams], 0.0
        bounds[roams, clearing.BRAKING] = 0.0
        first = np.maximum(self._samples[cells, 0], np.searchsorted(tables.handover.times, since))
        tries = np.stack([cells, first, self._samples[cells, 1]], axis=1)
        known = np.flatnonzero((told[cells, ONCE, KNOWN] > 0) & np.isfinite(leads).all(axis=1))
        kinds, kind_of = np.unique(leads[known], axis=0, return_inverse=True)
        for kind, lead in enumerate(kinds):
            own, room = known[kind_of == kind], ROOM if tables.drives_off else IDLE_ROOM
            if table := tables.covering(lead, bool(hopeful[own].any())):
                clearing.compare_all(found, own, symbols, bounds, tries, told, room, *table)
        proved, compared = found[:, CENTRE] > found[:, SPREAD], found[:, SPREAD] > 0
        pieces.status[proved], pieces.doubt[proved] = PROVED, -1
        self._samples[cells[compared], 0] = np.maximum(found[compared, SAMPLE] - _EARLIER, 0)
        pieces.until[:] = self._until[cells] * (compared & (found[:, CENTRE] > -_HOPELESS * found[:, SPREAD]))
        return advice_on(found, told, cells, symbols[:, 1], leads[:, :2], roams)

    def _symbols(self, pieces: Cells, cells: Integers) -> Floats:
        """(piece, middle or radius, input): the range that its cell's symbols have in each piece."""
        low, high = pieces.low[:, self._inputs], pieces.high[:, self._inputs]
        least, most = self._low[cells], self._high[cells]
        width = np.where(most > least, most - least, 1.0)
        rounding = 1e-12 + 2e-15 * (np.abs(least) + np.abs(most)) / width
        return np.stack([((low - least) + (high - most)) / width, (high - low) / width + rounding], axis=1)
