"""Several campaigns as one body of evidence, in which each test counts once."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import OCCURRENCE, chunks, occurred
from roadtest.campaign.columns import VERDICTS
from roadtest.campaign.outcomes import GRAVITY
from roadtest.core.arrays import Integers, Mask
from roadtest.core.statuses import NO_VERDICT
from roadtest.methods.buckets import columns_of
from roadtest.methods.identity import Keys, Register, buckets_of, qualified
from roadtest.methods.kpi import Measured, Tally, parse_kpi, standing_columns
from roadtest.scenario.coverage import Coverage, Goal

PLATFORMS = ("simulation", "test_track", "street")
_MOST_VALUES = 2**17


@dataclass(slots=True)
class MergedItem:
    goal: Goal
    """Under its scenario's name, as `cut_in.gap`."""
    platforms: dict[str, Coverage] = field(default_factory=dict)
    members: list[int] = field(default_factory=list)
    """The campaigns that have it, by their places."""

    @property
    def whole(self) -> Coverage:
        parts = self.platforms.values()
        hits = np.sum([part.hits for part in parts], axis=0)
        barred = tuple(bucket for bucket in self.goal.unreachable if not hits.flat[bucket])
        outside, undefined = sum(part.outside for part in parts), sum(part.undefined for part in parts)
        return Coverage(replace(self.goal, unreachable=barred), hits, outside, undefined)

    def only_on(self, platform: str) -> int:
        """How many buckets no other platform has hit."""
        own = self.platforms.get(platform)
        return int(np.sum((own.hits > 0) & (own.hits == self.whole.hits))) if own else 0


@dataclass(frozen=True, slots=True)
class Member:
    campaign: Campaign
    verdicts: Counter[str]
    repeated: int
    """Its tests that an earlier campaign has too."""
    finished: bool

    @property
    def undecided(self) -> bool:
        return self.status == NO_VERDICT

    @property
    def status(self) -> int:
        manifest, verdicts = self.campaign.manifest, self.verdicts
        unreached = verdicts["not_reached"] > manifest.max_not_reached * verdicts.total()
        return manifest.repetition.status(
            verdicts["failed"], verdicts["error"] or unreached or not self.finished
        )


@dataclass(frozen=True, slots=True)
class PlatformShare:
    tests: int
    samples: int
    """Its hits in the `cover` items, and `share` their part of all platforms'."""
    share: float
    coverage: float | None
    """What it would have on its own."""
    only: int
    """Buckets that no other platform has hit."""


@dataclass(frozen=True, slots=True)
class Merged:
    members: tuple[Member, ...]
    verdicts: Counter[str]
    """A test that several campaigns judged has the gravest of their verdicts."""
    items: tuple[MergedItem, ...]
    kpis: dict[str, dict[str, Measured]]
    """By name, then by platform."""

    @property
    def graded(self) -> list[MergedItem]:
        return [item for item in self.items if item.goal.kind == "cover"]

    @property
    def coverage(self) -> float | None:
        return _mean([item.whole.grade for item in self.graded])

    @property
    def conflicts(self) -> dict[str, list[MergedItem]]:
        """Items that are kept apart, since the campaigns give them different buckets or targets."""
        names = Counter(item.goal.name for item in self.items)
        return {
            name: [own for own in self.items if own.goal.name == name] for name in names if names[name] > 1
        }

    @property
    def platforms(self) -> dict[str, PlatformShare]:
        found, everyone = {}, sum(int(item.whole.hits.sum()) for item in self.graded)
        grounds = sorted(own.campaign.manifest.ground for own in self.members)
        # Each outside simulator counts as a platform, after the built-in engine.
        for name in dict.fromkeys(
            [PLATFORMS[0], *(own for own in grounds if own not in PLATFORMS), *PLATFORMS]
        ):
            if members := [own for own in self.members if own.campaign.manifest.ground == name]:
                parts = [item.platforms.get(name) for item in self.graded]
                samples = sum(int(part.hits.sum()) for part in parts if part)
                found[name] = PlatformShare(
                    sum(own.verdicts.total() - own.repeated for own in members),
                    samples,
                    samples / max(everyone, 1),
                    _mean([part.grade if part else 0.0 for part in parts]),
                    sum(item.only_on(name) for item in self.graded),
                )
        return found


def _mean(grades: Sequence[float]) -> float | None:
    return sum(grades) / len(grades) if grades else None


def merge(campaigns: Sequence[Campaign]) -> Merged:
    """Holds the key and the verdict of each test, and nothing else that grows with them."""
    register, keys, verdicts = Register(), list[Keys](), list[Integers]()
    items: dict[Hashable, MergedItem] = {}
    tallies: dict[str, dict[str, Tally]] = {}
    members = []
    for place, campaign in enumerate(campaigns):
        manifest, own = campaign.manifest, []
        every_key, (every_verdict, stands) = register.keys(campaign), _verdicts(campaign)
        keys.append(every_key[stands])
        verdicts.append(every_verdict[stands])
        for goal in manifest.goals:
            name = qualified(manifest, goal.name)
            item = items.setdefault((name, buckets_of(goal)), MergedItem(replace(goal, name=name)))
            # What one campaign's constraints rule out, another's may allow.
            item.goal = replace(
                item.goal, unreachable=tuple(sorted({*item.goal.unreachable} & {*goal.unreachable}))
            )
            own.append((goal, item))
        earlier = {tuple(range(place)), *(tuple(item.members) for _, item in own)}
        fresh = {others: stands & _absent(every_key, [keys[other] for other in others]) for others in earlier}
        _count(campaign, own, fresh, tuple(range(place)), tallies)
        for _, item in own:
            item.members.append(place)
        repeated = int(np.sum(stands & ~fresh[tuple(range(place))]))
        members.append(Member(campaign, _tally(verdicts[place]), repeated, len(stands) >= manifest.tests))
    kpis = {name: {key: tally.result() for key, tally in own.items()} for name, own in tallies.items()}
    return Merged(tuple(members), _gravest(keys, verdicts), tuple(items.values()), kpis)


def _verdicts(campaign: Campaign) -> tuple[Integers, Mask]:
    """Of each row; and the rows that stand for a test, of its repeats the first of the gravest."""
    none = {"test": np.zeros(0), "verdict": np.zeros(0)}
    rows, own = named.join([none, *chunks(campaign, ["verdict"])]), campaign.manifest.fingerprint
    verdicts: Integers = rows["verdict"].astype(np.int64)
    stands = np.full(len(verdicts), own.repeats == 1)
    if own.repeats > 1:
        order = np.lexsort([rows["test"], -GRAVITY[verdicts]])
        tests = rows["test"][order] % max(own.tests // own.repeats, 1)
        stands[order[np.unique(tests, return_index=True)[1]]] = True
    return verdicts, stands


def _absent(keys: Keys, others: Sequence[Keys]) -> Mask:
    import polars as pl

    known = pl.Series(np.concatenate([keys[:0], *others]))
    return ~pl.Series(keys).is_in(known.implode()).to_numpy()


def _count(
    campaign: Campaign,
    items: Sequence[tuple[Goal, MergedItem]],
    fresh: dict[tuple[int, ...], Mask],
    before: tuple[int, ...],
    tallies: dict[str, dict[str, Tally]],
) -> None:
    """`fresh` marks, for some of the campaigns `before`, this one's tests that they lack."""
    manifest, platform = campaign.manifest, campaign.manifest.ground
    kpis = []
    for column in standing_columns(manifest):
        if not column.name.startswith(named.ROBUSTNESS):
            own = tallies.setdefault(f"{manifest.scenario}: {column.name}", {})
            kpis.append(own.setdefault(platform, Tally(parse_kpi(column.name, manifest), most=_MOST_VALUES)))
    for _, item in items:
        item.platforms.setdefault(platform, Coverage(item.goal, np.zeros(item.goal.shape, dtype=np.int64)))
    names = {name for goal, _ in items for name in columns_of(goal)} | {own.kpi.column.name for own in kpis}
    done = 0
    for rows in chunks(campaign, {*names, *OCCURRENCE}):
        span = slice(done, done := done + len(rows["test"]))
        for goal, item in items:
            counted = occurred(rows) & fresh[tuple(item.members)][span]
            item.platforms[platform] = item.platforms[platform].plus(goal.bucket(rows)[counted])
        new = named.take(rows, fresh[before][span])
        for tally in kpis:
            tally.add(new)


def _tally(verdicts: Integers) -> Counter[str]:
    return Counter(dict(zip(VERDICTS, np.bincount(verdicts, minlength=len(VERDICTS)).tolist(), strict=True)))


def _gravest(keys: Sequence[Keys], verdicts: Sequence[Integers]) -> Counter[str]:
    _, first, same = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    gravity = np.zeros(len(first), dtype=GRAVITY.dtype)
    np.maximum.at(gravity, same, GRAVITY[np.concatenate(verdicts)])
    # Equal rows within one campaign are still so many tests.
    owner = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
    return _tally(np.argsort(GRAVITY)[gravity[same[owner == owner[first][same]]]])
