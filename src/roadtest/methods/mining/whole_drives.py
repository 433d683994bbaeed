"""Judging whole drives by requirements, with no scenario."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from roadtest.core.arrays import Integers
from roadtest.core.errors import InputError, Location
from roadtest.formats.drives import Drive
from roadtest.language.parsing.source import Source
from roadtest.logic.recording import Block
from roadtest.logic.verdicts import PASSED, UNDECIDED, VERDICTS, judge
from roadtest.logic.windows import Clock
from roadtest.methods.mining.casting import MOTORED
from roadtest.methods.mining.intake import being_driven
from roadtest.methods.mining.neighbourhood import Neighbourhood
from roadtest.methods.mining.surroundings import STAND_INS, actors_in, formulas_for, leaves_of, needs_map
from roadtest.methods.mining.tracks import clean
from roadtest.methods.mining.traffic import by_length


class DriveJudge:
    """For drives on one map."""

    def __init__(self, drives: Sequence[Drive], sources: Sequence[Source], dt: float) -> None:
        scenario, self._formulas = formulas_for(sources, drives)
        self._tracks = tracks = clean(drives, dt)
        self._road = drives[0].road
        self._ids = np.array(tracks.ids(np.arange(len(tracks.first))))
        self._named = {
            name for own in self._formulas.values() for leaf in leaves_of(own) for name in actors_in(leaf)
        }
        self._named -= STAND_INS.keys()
        has_ego = np.array([drive.ego is not None for drive in drives])[tracks.drive]
        self._egos = being_driven(tracks, MOTORED, as_ego=True) & (
            has_ego | ~np.isin(self._ids, list(self._named))
        )
        judged = {drives[index].source for index in np.unique(tracks.drive[self._egos])}
        if idle := next((drive for drive in drives if drive.source not in judged), None):
            if idle.ego is None:
                raise InputError(
                    "no vehicle drives in this log", Location(idle.source), "Name its ego with --ego."
                )
            cause = f"the ego '{idle.ego}' is never seen for long enough to make a track"
            raise InputError(cause, Location(idle.source), "Check its rows, or name another with --ego.")
        self._around = Neighbourhood(scenario, tracks, self._road, self._egos)

    def judgements(self) -> Iterator[pl.DataFrame]:
        """A row for each ego's track and requirement, over the time for which all it names are seen."""
        tracks, egos = self._tracks, np.flatnonzero(self._egos)
        for name, formula in self._formulas.items():
            first, last = tracks.first[egos], tracks.last[egos]
            for actor in {actor for leaf in leaves_of(formula) for actor in actors_in(leaf)} & self._named:
                first, last = self._while_seen(actor, egos, first, last)
            for own in by_length(last + 1 - first):
                ego, samples = egos[own], last[own] + 1 - first[own]
                steps = np.minimum(np.arange(samples.max()), samples[:, None] - 1)
                at = steps + (tracks.edges[ego] + first[own] - tracks.first[ego])[:, None]
                clock = Clock(np.round(np.arange(samples.max()) * tracks.dt, 12))
                found = judge(formula, Block(clock, partial(self._around.read, at), len(own), samples))
                if any(map(needs_map, leaves_of(formula))):
                    found.verdict[self._around.off_the_map[at].all(axis=1) & (found.verdict == PASSED)] = (
                        UNDECIDED
                    )
                drives, start = (
                    [tracks.drives[index] for index in tracks.drive[ego]],
                    tracks.time(ego, first[own]),
                )
                yield pl.DataFrame(
                    {
                        "source": [drive.source for drive in drives],
                        "recording": pl.Series([drive.name or None for drive in drives], dtype=pl.String),
                        "actor": self._ids[ego].tolist(),
                        "start": start,
                        "end": tracks.time(ego, last[own]),
                        "requirement": name,
                        "verdict": pl.Series(VERDICTS).gather(found.verdict),
                        "robustness": pl.Series(found.robustness, nan_to_null=True),
                        "vacuous": found.vacuous,
                        "part": pl.Series(found.part.tolist(), dtype=pl.String),
                        "time": pl.Series(np.round(start + found.time, 6), nan_to_null=True),
                    }
                )

    @property
    def seconds_off_the_map(self) -> float:
        return float(self._around.off_the_map.sum() * self._tracks.dt) if self._road else 0.0

    def _while_seen(
        self, actor: str, egos: Integers, first: Integers, last: Integers
    ) -> tuple[Integers, Integers]:
        """An ego that never meets the actor keeps its span, in which the formula is then undefined."""
        tracks, own = self._tracks, np.flatnonzero(self._ids == actor)
        meets = (tracks.first[own] <= last[:, None]) & (tracks.last[own] >= first[:, None])
        since, until = (
            np.where(meets, tracks.first[own], last[:, None]),
            np.where(meets, tracks.last[own], first[:, None]),
        )
        met = meets.any(axis=1)
        return (
            np.where(met, np.maximum(first, since.min(axis=1, initial=1 << 60)), first),
            np.where(met, np.minimum(last, until.max(axis=1, initial=0)), last),
        )
