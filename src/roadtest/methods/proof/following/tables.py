"""The tables of safe gaps of one chart. They are made as cells need them, in the time that is granted."""

import time
from collections import OrderedDict
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError
from roadtest.methods.proof.clock import without_compiling
from roadtest.methods.proof.following import clearing, manners
from roadtest.methods.proof.following.ceilings import PADDING, Ceilings, ceilings_of
from roadtest.methods.proof.following.floors import floor_of
from roadtest.methods.proof.following.gaps import FINER, SAG, Slowing, safe_gaps
from roadtest.methods.proof.following.law import NEAREST, Law
from roadtest.methods.proof.following.steps import Unfit
from roadtest.methods.proof.loop.handover import (
    BEGINS,
    ENDS,
    FASTEST,
    HARDEST,
    HARDEST_EVER,
    LAST_SPEED,
    MILDEST,
    MOST_JITTER,
    SET_SPEED,
    SLOWEST,
    Handover,
)
from roadtest.simulation.drivers.loading import LoadedDriver

_MOST_BYTES, _FINEST, _TILES_APART, _RATES_APART = 280e6, 7, 8, 0.25


class Table(NamedTuple):
    gaps: Floats
    slowest: float
    """The lead's speed in the first row."""
    spacing: float


class Tables:
    def __init__(
        self, handover: Handover, driver: LoadedDriver, errors: Mapping[str, float], dt: float
    ) -> None:
        self.handover, self.dt, self.drives_off, self._spacing = handover, dt, False, 0.0
        self._ceilings: Ceilings | None = None
        self._preparing: Generator[None] | None = self._prepare(driver, errors, dt)
        self._least: Floats | float = handover.least_gap + handover.samples * SAG + NEAREST
        self._tiles = 0
        self._keeps_set_speed = self._safe_at_any_speed = False
        self._made, self._credit = OrderedDict[Slowing, Floats](), 0.0
        self._too_wild: list[Slowing] = []
        """Leads that roam, and behind which no gap is safe. Finding that out takes long."""
        self.hindrance = ""
        """Why they will never be `ready`, once that is known."""
        self.room = _MOST_BYTES
        """Bytes for the tables and the ceilings, which may take half."""

    @property
    def ready(self) -> bool:
        return self._ceilings is not None

    def grant(self, seconds: float) -> None:
        """Processor time for the ceilings, which are worked on at once, and then for tables."""
        self._credit += seconds
        while self._preparing and self._credit > 0:
            with self._charged():
                try:
                    next(self._preparing)
                except (StopIteration, Unfit) as end:
                    self._preparing, self.hindrance = None, str(end)

    def leads(self, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        """From the ends of the forms that are told once: each piece's `Slowing` as a row, widened so that
        pieces share it; and the time from which it holds.
        """
        brakes = least[MILDEST] >= 0
        rates = _widened(least[MILDEST], most[HARDEST], *self.handover.lead_braking)
        rows = (
            np.floor(least[LAST_SPEED] / self._spacing),
            np.ceil((most[LAST_SPEED] - MOST_JITTER) / self._spacing),
        )
        # A lower top speed is worth tables of its own only for a driver that the highest is too much for.
        tiles = np.maximum(self._tiles_for(most), self._tiles if self._safe_at_any_speed else 1)
        leads = np.stack([*np.where(brakes, rates, 0.0), *np.maximum(rows, 0.0), tiles], axis=1)
        return leads, np.where(brakes, most[BEGINS], most[ENDS])

    def roaming(self, least: Floats, most: Floats) -> Floats:
        """As `leads` gives them, for a lead that does all that its plan has at any time, from the start."""
        assert self._ceilings
        apart, top = FINER * _TILES_APART, FINER * self._ceilings.shape[0]
        low, high = least[SLOWEST] / self._spacing, (most[FASTEST] + 2 * PADDING) / self._spacing
        rows = np.maximum(np.floor(low / apart), 0) * apart, np.minimum(np.ceil(high / apart) * apart, top)
        hardest = np.minimum(
            np.ceil(most[HARDEST_EVER] / _RATES_APART) * _RATES_APART, self.handover.hardest_ever[1]
        )
        mildest = np.where(high <= top, -self.handover.briskest_ever[1] - 1e-6, np.nan)
        return np.stack([mildest, hardest, *rows, self._tiles_for(most)], axis=1)

    def speeding_up(self, least: Floats, most: Floats) -> Floats:
        """(piece, field of `clearing`), from the same ends: what bounds the speed of the ego."""
        assert self._ceilings
        fields = np.zeros((least.shape[1], clearing.SPEEDING_UP))
        fields[:, clearing.BRISKEST], fields[:, clearing.STEP] = self._ceilings.briskest, self.dt
        fields[:, clearing.SETTLES] = np.minimum(
            self._settles(most), self._ceilings.shape[1] * self._ceilings.spacing - 0.01
        )
        fields[:, clearing.BRAKING] = np.where(
            most[LAST_SPEED] <= MOST_JITTER, np.maximum(least[MILDEST], 0), 0
        )
        return fields

    def covering(self, row: Floats, worth_making: bool) -> Table | None:
        """The narrowest table that holds for this one of the `leads`."""
        assert self._ceilings
        lead = Slowing(float(row[0]), float(row[1]), *map(int, row[2:]))
        made = self._made
        if (
            lead not in made
            and worth_making
            and self._credit > 0
            and not any(map(lead.covers, self._too_wild))
        ):
            with self._charged():
                made[lead] = safe_gaps(self._ceilings, lead, self._least).astype(np.float32)
            if lead.roams and len(made[lead]) == 1:
                self._too_wild.append(lead)
                del made[lead]
            while sum(own.nbytes for own in (self._ceilings.slabs, *made.values())) > self.room:
                made.popitem(last=False)
        if lead not in made:
            if not (wider := [own for own in made if own.covers(lead)]):
                return None
            lead = min(
                wider,
                key=lambda own: own.hardest - own.mildest + 0.01 * (own.fastest - own.slowest + own.tiles),
            )
        made.move_to_end(lead)
        return Table(made[lead], lead.slowest * self._spacing, self._spacing)

    def _tiles_for(self, most: Floats) -> Floats:
        tiles = np.ceil((self._settles(most) + 0.01) / (FINER * self._spacing * _TILES_APART)) * _TILES_APART
        return np.asarray(np.clip(tiles, 1, self._tiles))

    def _settles(self, most: Floats) -> Floats:
        beyond = self.handover.overshoot if self._keeps_set_speed else np.inf
        return np.asarray(most[SET_SPEED] + beyond)

    @contextmanager
    def _charged(self) -> Iterator[None]:
        with without_compiling(time.process_time) as clock:
            began = clock()
            yield
            self._credit -= clock() - began

    def _prepare(self, driver: LoadedDriver, errors: Mapping[str, float], dt: float) -> Generator[None]:
        try:
            law = Law(self.handover, driver, errors, dt)
        except InputError as error:
            raise Unfit("the driver reads obs.acceleration, obs.lane, obs.route or obs.objects") from error
        try:
            yield from self._prepare_for(law)
        except Unfit as cause:
            raise Unfit(str(cause) + ", given all that it may remember" * law.remembers) from None

    def _prepare_for(self, law: Law) -> Generator[None]:
        ceilings = yield from ceilings_of(law, 0.5 * self.room)
        lead_speed, own_speed = (ceilings.spacing * count for count in ceilings.shape)
        self._keeps_set_speed = manners.keeps_set_speed(law, own_speed, lead_speed)
        self.drives_off, self._spacing = manners.drives_off(law, lead_speed), ceilings.spacing / FINER
        if self.handover.heeds_limit and not self._keeps_set_speed:
            raise Unfit("the driver may speed up beyond its set speed")
        if self.handover.probe:
            self._least += yield from floor_of(self.handover.probe, ceilings, law.lag)
        self._tiles = yield from self._most_tiles(ceilings)
        if not self._tiles:
            raise Unfit("no gap was found to be safe for good")
        self._ceilings, self._safe_at_any_speed = ceilings, self._tiles == ceilings.shape[1]

    def _most_tiles(self, ceilings: Ceilings) -> Generator[None, None, int]:
        """A driver that is too fast for a lead that it comes upon from afar has no safe gap at all."""
        row = max(int(self.handover.last_speed[0] / self._spacing), 0)
        holds, fails, tiles = 0, ceilings.shape[1] + 1, ceilings.shape[1]
        while fails - holds > 1:
            yield
            if len(safe_gaps(ceilings, Slowing(0.0, 0.0, row, row, tiles), self._least)) > 1:
                holds = tiles
            else:
                fails = tiles
            tiles = (holds + fails) // 2
        # At the very limit a table settles slowly, and on long gaps.
        return holds if holds == ceilings.shape[1] else int(0.98 * holds)


def _widened(low: Floats, high: Floats, least: float, most: float) -> Floats:
    """To marks that halve the whole range, which are the faces of cells if it is a parameter's."""
    with np.errstate(all="ignore"):
        if not most - least > 1e-6:
            return np.stack([least + 0 * low, most + 0 * high])
        halvings = np.clip(np.ceil(np.log2((most - least) / (high - low)) - 1e-3) + 1, 0, _FINEST)
        unit, slack = (most - least) / 2**halvings, 1e-4 * (most - least)
        ends = np.floor((low - least) / unit + 1e-4), np.ceil((high - least) / unit - 1e-4)
        return np.stack([np.maximum(least + ends[0] * unit - slack, 0.0), least + ends[1] * unit + slack])
