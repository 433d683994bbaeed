"""From a scenario and one of its schedules to a system of unknowns and conditions."""

import math
from typing import Literal

from roadtest.core.units import ACCELERATION, LENGTH, NUMBER, SPEED, TIME
from roadtest.logic.expression import Constant, Expression, State, Variable, apply, between, leaves
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.endings import plan_ending
from roadtest.scenario.generation.kinematics import Instant, Kinematics, Motion
from roadtest.scenario.generation.planned import Plan
from roadtest.scenario.generation.settings import add_settings
from roadtest.scenario.generation.sideways import Sideways, sweep_legs
from roadtest.scenario.generation.system import (
    Condition,
    Role,
    System,
    Unknown,
    conjuncts,
    without_magnitudes,
)
from roadtest.scenario.generation.terrain import Terrain
from roadtest.scenario.generation.timing import Timing
from roadtest.scenario.model import (
    ROAD_LANES,
    Actor,
    Relation,
    Scenario,
    Span,
    ValueType,
    length_of,
    limit_of,
    width_of,
)
from roadtest.scenario.plan import leg_columns, start_columns
from roadtest.scenario.relations import ZERO
from roadtest.scenario.rewriting import leaves_in
from roadtest.scenario.routes import crossing_of
from roadtest.scenario.schedule import Leg, Schedule, owned_name
from roadtest.scenario.timeline import END, Interval
from roadtest.scenario.variants import NOT_TAKEN

FIRST_ACTOR_STAGE = 2
_DIMENSIONS = {
    "position": LENGTH,
    "speed": SPEED,
    "acceleration": ACCELERATION,
    "lane": NUMBER,
    "offset": LENGTH,
    None: NUMBER,
}
_POSSIBLE_SIZE = {"length": (0.3, 30.0), "width": (0.2, 5.0)}


def placing_order(scenario: Scenario) -> list[Actor]:
    """The ego first: the others are placed around it."""
    return sorted(scenario.actors, key=lambda actor: actor.name != scenario.ego)


def formulate(
    scenario: Scenario, schedule: Schedule, fleet: Fleet, terrain: Terrain, dt: float, loosely: bool
) -> System:
    """`loosely` is for `plan_ending`."""
    return _Formulation(scenario, schedule, fleet, terrain, dt, loosely).system


class _Formulation:
    def __init__(
        self, scenario: Scenario, schedule: Schedule, fleet: Fleet, terrain: Terrain, dt: float, loosely: bool
    ) -> None:
        self.scenario, self.timeline, self.system = scenario, schedule.timeline, System()
        self.variant = schedule.variant
        self.relations = [pair for pair in self.timeline.relations() if pair[1].solved]
        self.read = set(leaves_in(scenario.root))
        self._add_parameters(terrain.lanes)
        terrain.add_unknowns(self.system, FIRST_ACTOR_STAGE + len(scenario.actors))
        lane_width = terrain.lane_width
        self.timing = Timing(self.system, schedule, dt)
        self.plan = Plan(self.timing, lane_width)
        self.motions = self.plan.motions
        self.stages = {
            actor.name: FIRST_ACTOR_STAGE + index for index, actor in enumerate(placing_order(scenario))
        }
        for index, actor in enumerate(placing_order(scenario)):
            self._add_size(actor, fleet)
            self._add_limits(actor, fleet)
            kinematics = Kinematics(
                self.system,
                self.timing,
                fleet,
                actor,
                self.stages[actor.name],
                lane_width,
                index == 0,
                self._start_of(actor, index),
            )
            self._add_motions(kinematics, schedule.legs[actor.name])
        for interval, relation in self.relations:
            self._add_relation(interval, relation)
        for interval in self.timeline.intervals:
            if until := interval.phase.until:
                plan_ending(self.system, self.plan, interval, until, dt, loosely)
        for constraint in filter(self.variant.binds, scenario.constraints):
            condition = without_magnitudes(self.variant.decided(constraint.condition))
            self.system.require_or_split(condition, constraint.origin)
        self._split_signs()
        add_settings(self.system, scenario.settings, next(iter(self.motions.values())))

    def _start_of(self, actor: Actor, index: int) -> Literal["zero", "anywhere", "relative"]:
        if index:
            return "anywhere" if crossing_of(self.scenario, actor) else "relative"
        return "anywhere" if self.scenario.ways else "zero"

    def _add_parameters(self, lanes: list[int]) -> None:
        count = self.system.add(Unknown(ROAD_LANES.name, ValueType("integer"), Role.STATED, (0, 0)))
        fewest, most = min(lanes), max(lanes)
        offered = str(most) if fewest == most else f"{fewest} to {most}"
        self.system.bound(
            count, fewest, most, f"the road has {offered} lane{'s' * (most > 1)} in one direction"
        )
        for parameter in self.scenario.parameters:
            kind, branch = parameter.type, self.variant.branches.get(Variable(parameter.name))
            if branch == NOT_TAKEN:
                continue
            unknown = Unknown(parameter.name, kind, Role.STATED, (0, 0), -1, origin=parameter.origin)
            if parameter.implied:
                last = FIRST_ACTOR_STAGE + len(self.scenario.actors) - 1
                unknown = Unknown(parameter.name, kind, Role.DERIVED, (last, self.timeline.boundaries))
            value = self.system.add(unknown)
            if branch is not None:
                self.system.bound(value, branch, branch, "")
            elif kind.kind in ("boolean", "choice"):
                self.system.bound(value, 0, 1 if kind.kind == "boolean" else len(kind.members) - 1, "")

    def _add_size(self, actor: Actor, fleet: Fleet) -> None:
        for name, size in (("length", length_of(actor.name)), ("width", width_of(actor.name))):
            stated = any(
                _settles(part, size)
                for constraint in filter(self.variant.binds, self.scenario.constraints)
                for part in conjuncts(constraint.condition)
            )
            described, stage = fleet.stated(actor, name), (self.stages[actor.name], 0)
            # Drawn over all categories at once, a size would nearly always be rejected.
            by_share = described is None and not stated and not isinstance(actor.category, Constant)
            role, origin = Role.DERIVED if by_share else Role.STATED, actor.origin if stated else None
            self.system.add(Unknown(size.name, ValueType("real", LENGTH), role, stage, origin=origin))
            low, high = _POSSIBLE_SIZE[name]
            self.system.bound(size, low, high, f"a vehicle's {name} is {low:g} m to {high:g} m")
            if described is not None:
                self.system.bound(
                    size, described, described, f"the vehicle file gives a {name} of {described:g} m"
                )
            elif by_share:
                least, most = fleet.size(actor, name)
                share = self.system.add(
                    Unknown(f"#{size.name}", ValueType("real"), Role.STATED, stage, column=False)
                )
                why = f"{actor.name} has the {name} of its category"
                self.system.bound(share, 0.0, 1.0, why)
                self.system.require(apply("==", size, share * (most - least) + least), why)
            elif not stated:
                self.system.bound(
                    size, *fleet.size(actor, name), f"{actor.name} has the {name} of its category"
                )

    def _add_limits(self, actor: Actor, fleet: Fleet) -> None:
        for name in ("max_acceleration", "max_braking"):
            if (limit := limit_of(actor.name, name)) in self.read:
                unknown = Unknown(limit.name, ValueType("real", ACCELERATION), Role.DERIVED, (0, 0))
                self.system.require(apply("==", self.system.add(unknown), fleet.limit(actor, name)), "")

    def _add_motions(self, kinematics: Kinematics, legs: tuple[Leg, ...]) -> None:
        name, knot = kinematics.actor.name, kinematics.start()
        own = [(interval, relation) for interval, relation in self.relations if relation.actor == name]
        due = [
            (interval.start if relation.at == "start" else interval.end, relation)
            for interval, relation in own
        ]
        motions = self.motions[name] = []
        for index, leg in enumerate(legs):
            moves = any(
                relation.axis == "position" and self.timeline.precedes(leg.end, boundary)
                for boundary, relation in due
            )
            motions.append(kinematics.motion(leg, index, knot, moves=moves))
            knot = motions[-1].end
        if name != self.scenario.ego and not own:
            self.system.bystanders += [
                start_columns(name)[1],
                *(each for leg in legs for each in leg_columns(leg)),
            ]
        if name == self.scenario.ego and self.timeline.loose:
            self._steady_ego(legs, own)
        sideways = Sideways(kinematics, motions, self._is_off_centre(name))
        place, self.plan.moves[name] = sideways.start(), []
        sweeps = {
            each.start: each.phase
            for each in self.timeline.intervals
            if each.phase.sweep and each.phase.actor == name
        }
        for index, leg in sweep_legs(legs):
            steers = any(
                relation.axis in ("lane", "offset") and boundary == leg.end for boundary, relation in due
            )
            self.plan.moves[name].append(
                sideways.move(leg, index, place, sweeps.get(leg.start), steers=steers)
            )
            place = self.plan.moves[name][-1].end
        if kinematics.starts == "relative":
            self._add_relative_state(name)

    def _steady_ego(self, legs: tuple[Leg, ...], own: list[tuple[Interval, Relation]]) -> None:
        """Mixed scenarios agree on the ego's speed where they can: no driver changes it on time, unasked."""
        asked = [
            interval
            for interval, relation in own
            if relation.axis == "acceleration"
            or (relation.axis == "speed" and relation.at in ("end", "change"))
        ]
        for leg in legs:
            if not any(self.timeline.within(leg.start, leg.end, interval) for interval in asked):
                quiet = [name for name in leg_columns(leg) if self.system.unknowns[name].role == Role.QUIET]
                self.system.steady.update(quiet)

    def _is_off_centre(self, actor: str) -> bool:
        """Whether the scenario may ask for an offset."""
        asked = [relation for _, relation in self.relations if relation.axis == "offset"]
        return State(actor, "offset") in self.read or any(actor == relation.actor for relation in asked)

    def _add_relative_state(self, actor: str) -> None:
        """Unknowns for the styles to bound: how an actor stands to the anchor."""
        anchor = next(iter(self.motions))
        boundaries = [self.motions[actor][0].leg.start, *(motion.leg.end for motion in self.motions[actor])]
        for index, boundary in enumerate(boundaries):
            instant = self.plan.instant(boundary)
            tastes = {
                "s": "offset" if index else "start_offset",
                "speed": "final_relative_speed" if boundary == END else "relative_speed",
            }
            for (quantity, taste), dimension in zip(tastes.items(), (LENGTH, SPEED), strict=True):
                role, stage = Role.DERIVED if index else Role.OPEN, (self.stages[actor], max(index - 1, 0))
                rank = 0 if quantity == "s" else 3
                unknown = Unknown(
                    f"#{actor}.{quantity}{index}",
                    ValueType("real", dimension),
                    role,
                    stage,
                    rank,
                    taste,
                    False,
                )
                difference = self.plan.value(State(actor, quantity) - State(anchor, quantity), instant)  # type: ignore[arg-type]
                self.system.require(apply("==", self.system.add(unknown), difference), "")

    def _add_relation(self, interval: Interval, relation: Relation) -> None:
        span, measure = self._pick(interval, relation)
        start, end = self.plan.instant(interval.start), self.plan.just_before(interval.end)
        exact = span.low == span.high

        def require(
            value: Expression, instant: Instant, slack: float = 0.0, only_tested: bool = False
        ) -> None:
            scale = self.plan.value(relation.scale, instant)
            low, high = (limit if _infinite(limit) else limit * scale for limit in (span.low, span.high))
            self.system.conditions.append(
                Condition(between(value, low - slack, high + slack), relation.origin, only_tested)
            )

        if relation.at in ("start", "end"):
            instant = start if relation.at == "start" else end
            return require(self.plan.value(measure, instant), instant)
        at_start = self.plan.value(measure, start) if relation.at != "all" else Constant(0.0)
        if relation.at == "change":
            return require(self.plan.value(measure, end) - at_start, end)
        actors = dict.fromkeys(leaf.actor for leaf in leaves(measure) if isinstance(leaf, State))
        inside = [
            motion
            for actor in actors
            for motion in self.motions[actor]
            if self.timeline.within(motion.leg.start, motion.leg.end, interval)
        ]
        rigid = exact and relation.axis is not None
        for first, last in dict.fromkeys((motion.leg.start, motion.leg.end) for motion in inside):
            for instant in (self.plan.instant(first), self.plan.just_before(last)):
                require(self.plan.value(measure, instant) - at_start, instant)
            for share in (
                () if rigid or relation.axis in ("lane", "offset", "acceleration") else (0.25, 0.5, 0.75)
            ):
                instant = self.plan.between(first, last, share)
                require(self.plan.value(measure, instant) - at_start, instant, relation.tolerance / 2 * exact)
            if relation.axis == "position" and relation.reference and not rigid:
                # Between those instants the gap is most extreme where the two speeds are the same.
                closing = State(relation.actor, "speed") - State(relation.reference, "speed")
                before, after = (
                    apply("abs", self.plan.value(closing, self.plan.instant(end))) for end in (first, last)
                )
                instant = self.plan.between(first, last, before / (before + after + 1e-9))
                require(
                    self.plan.value(measure, instant),
                    instant,
                    relation.tolerance / 2 * exact,
                    only_tested=True,
                )
        if relation.axis == "offset" and not relation.reference:
            # On its way to another lane, a vehicle passes through every offset.
            for move in self.plan.moves[relation.actor]:
                if self.timeline.within(move.leg.start, move.leg.end, interval):
                    self.system.require(apply("==", move.begin.lane, move.end.lane), relation.origin)
        elif rigid and relation.axis not in ("lane", "offset") and relation.name != "jerk":
            self._hold_rates(interval, relation, span.low)
        return None

    def _hold_rates(self, interval: Interval, relation: Relation, value: Expression) -> None:
        """What is constant throughout has no rate of change either."""
        rates = {"position": 3, "speed": 2, "acceleration": 1}[relation.axis or ""]
        others = {motion.leg.start: motion for motion in self.motions.get(relation.reference or "", [])}
        for own in self.motions[relation.actor]:
            if self.timeline.within(own.leg.start, own.leg.end, interval):
                other = others.get(own.leg.start)
                theirs = [rate * relation.factor for rate in _rates(other)] if other else [ZERO + 0.0] * 3
                if isinstance(relation.scale, State) and other:
                    # A distance that is given as a time grows with the speed of the one behind.
                    rear = own if relation.scale.actor == relation.actor else other
                    theirs[1] += rear.jerk * value * relation.gain
                    theirs[2] += rear.value("acceleration", ZERO) * value * relation.gain
                for mine, their in list(zip(_rates(own), theirs, strict=True))[:rates]:
                    self.system.require(apply("==", mine, their), relation.origin)

    def _pick(self, interval: Interval, relation: Relation) -> tuple[Span, Expression]:
        """The span that the plan must meet, and the measure with its side settled."""
        prefix = owned_name(self.timeline.name_of(interval.start, interval.end), relation.actor)
        name = f"{prefix}.{relation.name}" + (f"_at_{relation.at}" if relation.at in ("start", "end") else "")
        span, measure = relation.span, relation.measure
        legs = [motion.leg for motion in self.motions[relation.actor]]
        due = interval.start if relation.at in ("start", "all") else interval.end
        stage = (self.stages[relation.actor], sum(not self.timeline.precedes(due, leg.end) for leg in legs))

        def add(column: str, kind: ValueType) -> Variable:
            while column in self.system.unknowns:
                column += "_"
            return self.system.add(Unknown(column, kind, Role.STATED, stage, origin=relation.origin))

        if relation.either_way:
            left = add(f"{name}_side", ValueType("choice", members=("right", "left")))
            self.system.bound(left, 0, 1, "")
            measure = measure * (left * 2 - 1)
        # An offset that nothing asks for is 0, so a band would only ever be met at its edge.
        held = not span.band or (
            relation.axis == "offset" and not (_infinite(span.low) or _infinite(span.high))
        )
        if held and span.low != span.high:
            dimension = TIME if relation.scale != Constant(1.0) else _DIMENSIONS[relation.axis]
            value = add(name, ValueType("integer" if relation.axis == "lane" else "real", dimension))
            self.system.bound(value, span.low, span.high, relation.origin)
            span = Span(value, value)
        return span, measure

    def _split_signs(self) -> None:
        """Whether a vehicle speeds up or slows down is settled first: halfway between, it does neither."""
        spans = tuple(relation.span for _, relation in self.relations if relation.axis == "acceleration")
        for leaf in dict.fromkeys(leaves_in(spans)):
            if isinstance(leaf, Variable) and self.system.unknowns[leaf.name].type.kind == "boolean":
                self.system.choices.append(
                    Condition(apply("or", apply("==", leaf, 0), apply("==", leaf, 1)), "")
                )


def _rates(motion: Motion) -> tuple[Expression, Expression, Expression]:
    return motion.jerk, motion.mean, motion.begin.speed


def _infinite(limit: Expression) -> bool:
    return isinstance(limit, Constant) and math.isinf(limit.value)


def _settles(condition: Expression, size: Variable) -> bool:
    """Whether a condition says what a size is, rather than using it for something else."""
    read = set(leaves(condition))
    equates = getattr(condition, "operator", "") == "==" and size in getattr(condition, "operands", ())
    return read == {size} or equates
