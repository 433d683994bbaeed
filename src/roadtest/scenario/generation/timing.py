"""The times of a schedule's boundaries as unknowns."""

from itertools import pairwise

from roadtest.core.units import TIME
from roadtest.logic.expression import FALSE, Constant, Expression, Variable, apply
from roadtest.scenario.generation.system import Role, System, Unknown
from roadtest.scenario.model import ValueType
from roadtest.scenario.plan import duration_column, start_time_column
from roadtest.scenario.schedule import Schedule
from roadtest.scenario.timeline import END, START

LONGEST_TEST = 600.0
STAGE = (1, 0)
_SECONDS = ValueType("real", TIME)


class Timing:
    def __init__(self, system: System, schedule: Schedule, dt: float) -> None:
        self.timeline = schedule.timeline
        self._system, self._schedule = system, schedule
        for boundary in range(END, self.timeline.boundaries):
            system.add(Unknown(f"#time{boundary}", _SECONDS, Role.DERIVED, STAGE, column=False))
        for interval in self.timeline.intervals:
            duration = self._phase_duration(interval.start, interval.end)
            if span := interval.phase.duration:
                system.bound(duration, span.low, span.high, interval.phase.origin)
            system.require(apply("<=", dt, duration), f"a phase lasts at least one step of {dt:g} s")
            system.require(apply("<=", duration, LONGEST_TEST), f"a test lasts at most {LONGEST_TEST:g} s")
        self._add_serial_sums()
        for name, boundary in self.timeline.floating.items():
            # Where nothing states a time, nothing else keeps a member from starting minutes late.
            taste = "" if any(each.phase.duration for each in self.timeline.intervals) else "start_time"
            start = system.add(
                Unknown(start_time_column(name), _SECONDS, Role.OPEN_TIME, STAGE, -1, taste, on_steps=True)
            )
            system.require(apply("==", start, self.time(boundary)), "")
            system.bound(start, 0.0, LONGEST_TEST, "")
        for offset in self.timeline.offsets:
            unknown = Unknown(offset.name, _SECONDS, Role.STATED, STAGE, origin=offset.origin, on_steps=True)
            system.bound(
                self._add(unknown, offset.first, offset.second),
                offset.span.low,
                offset.span.high,
                offset.origin,
            )
        for first, second in self.timeline.orders:
            system.require(apply("<=", 0.0, self.duration(first, second)), "")
        for end, members in self.timeline.joins:
            last: Expression = FALSE
            for member in members:
                last = apply("or", last, apply("==", self.duration(member, end), 0.0))
            system.require_or_split(last, "a parallel ends with its last member")

    def time(self, boundary: int) -> Expression:
        return Constant(0.0) if boundary == START else Variable(f"#time{boundary}")

    def duration(self, start: int, end: int) -> Expression:
        name = duration_column(self.timeline, start, end)
        if name not in self._system.unknowns:
            # What is left of a parallel after one member has ended is as short as it can be.
            rest = end == END or any(interval.end == end for interval in self.timeline.intervals)
            outlasts = rest and (start, end) in self.timeline.orders and self._inside(start, end)
            self._add(
                Unknown(name, _SECONDS, Role.QUIET if outlasts else Role.DERIVED, STAGE, -5, "rest", False),
                start,
                end,
            )
            self._system.require(apply("<=", 0.0, Variable(name)), "")
        return Variable(name)

    def _inside(self, member_end: int, end: int) -> bool:
        intervals = self.timeline.intervals
        starts = {
            interval.start
            for interval in intervals
            if interval.end == end and interval.phase.kind == "parallel"
        }
        joined = bool(self._schedule.variant.timeline.extremes) or any(
            end == join for join, _ in self.timeline.joins
        )
        return not joined and any(
            interval.end == member_end and interval.start in starts for interval in intervals
        )

    def _phase_duration(self, start: int, end: int) -> Variable:
        name = duration_column(self.timeline, start, end)
        if name in self._system.unknowns:
            return Variable(name)
        intervals = self.timeline.intervals
        same = [interval for interval in intervals if (interval.start, interval.end) == (start, end)]
        stated = [interval.phase.origin for interval in same if interval.phase.duration]
        if stated:
            unknown = Unknown(name, _SECONDS, Role.STATED, STAGE, origin=stated[0], on_steps=True)
        elif any(not each.phase.children for each in same) and any(
            child.name in self.timeline.floating for each in same for child in each.phase.children
        ):
            unknown = Unknown(name, _SECONDS, Role.OPEN_TIME, STAGE, taste="spanning_duration", on_steps=True)
        elif any(
            other not in same and other.phase.name == child.name
            for interval in same
            for child in interval.phase.children
            for other in intervals
        ):
            unknown = Unknown(name, _SECONDS, Role.DERIVED, STAGE, on_steps=True)
        else:
            timed = [outer.phase for outer in intervals if outer.phase.duration]
            bounded = any(inner.name == same[0].phase.name for outer in timed for inner in outer.walk())
            unknown = Unknown(
                name,
                _SECONDS,
                Role.OPEN_TIME,
                STAGE,
                taste="share_of_duration" if bounded else "duration",
                on_steps=True,
            )
        return self._add(unknown, start, end)

    def _add(self, unknown: Unknown, start: int, end: int) -> Variable:
        duration = self._system.add(unknown)
        self._system.require(apply("==", duration, self.time(end) - self.time(start)), "")
        return duration

    def _add_serial_sums(self) -> None:
        """They follow from the times, but bounds pass through them better."""
        by_phase = {interval.phase.name: interval for interval in self.timeline.intervals}
        for interval in self.timeline.intervals:
            if interval.phase.kind == "serial" and interval.phase.children:
                edges = [interval.start, *(by_phase[child.name].end for child in interval.phase.children)]
                parts = sum(
                    (self.duration(start, end) for start, end in pairwise(edges)), start=Constant(0.0) + 0.0
                )
                self._system.require(apply("==", self.duration(interval.start, interval.end), parts), "")
