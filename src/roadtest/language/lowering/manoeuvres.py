"""The standard's movement actions: from their arguments to phases and relations."""

import math
from dataclasses import replace
from functools import partial

from roadtest.core.errors import InputError
from roadtest.core.units import ACCELERATION, LENGTH, PHYSICAL_TYPES, SPEED, TIME
from roadtest.language.declarations.types import BOOL, Number
from roadtest.language.lowering.actions import RATES, Action, Invocation, declare_branches, exactly
from roadtest.language.lowering.evaluation import evaluate
from roadtest.language.lowering.movement import amount, free_parameter, lanes_in, side_in
from roadtest.language.lowering.roads import route_in
from roadtest.language.lowering.values import Instance
from roadtest.language.parsing.source import require_msdl
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import TRUE, Constant
from roadtest.scenario.model import At, Phase, Span, Sweep, Until, limit_of
from roadtest.scenario.relations import LEFT, NO_CHANGE, RIGHT, ZERO
from roadtest.scenario.sweeps import sweep_relations

_JERK = PHYSICAL_TYPES["jerk"]
_MOVING = Span(Constant(0.5), Constant(math.inf), band=True)
_HALVES: tuple[tuple[str, At, At], ...] = (("rise", "end", "start"), ("fall", "start", "end"))
_SMOOTH_JERK, _SMOOTH_TOLERANCE = Span(Constant(-20.0), Constant(20.0), band=True), 0.55
"""A sample shows the mean acceleration of a step, which at such a jerk is this far from that at its end."""
_POINTS = ("position", "route_point", "odr_point")
_KEPT_DISTANCE, _KEPT_TIME = Span(Constant(-200.0), Constant(200.0)), Span(ZERO, Constant(10.0))


def _drive(call: Invocation) -> Phase:
    arguments = call.arguments
    if "path" in arguments:
        arguments.scope.draft.network.take(call.actor, route_in(arguments, "path"), arguments.call.location)
    if "adjust" in arguments:
        # It allows the actor to be steered towards its modifiers, which the director always does.
        require_msdl(arguments["adjust"].location, "'adjust'", "the drive without it")
        arguments.flag("adjust", default=True)
    return call.phase


def _assign_speed(call: Invocation) -> Phase:
    call.arguments.refuse("duration")
    return replace(
        call.requiring(call.at("start").speed(amount(call.arguments, "speed", SPEED))), kind="setting"
    )


def _assign_position(call: Invocation) -> Phase:
    """Its `with:` says where."""
    call.arguments.refuse("duration", *_POINTS)
    return replace(call.phase, kind="setting")


def _change_speed(call: Invocation) -> Phase:
    arrival = call.at("end").speed(exactly(call.value("target", SPEED)))
    profile, peak = call.profile("constant", "smooth", "asap"), call.peak(ACCELERATION)
    if profile == "smooth":
        # The acceleration grows evenly to its peak, and falls evenly back to 0.
        peak = peak or call.open_peak(ACCELERATION, (0.5, 3.0))
        signed = peak * (free_parameter(call.arguments, "speeds_up", BOOL) * 2 - 1)
        # Equal halves leave the plan nothing to choose; a trace need not have them.
        half = call.kept("half_change", SPEED, Span(Constant(-100.0), Constant(100.0)))
        halves = tuple(
            call.part(name).requiring(
                replace(call.at(apex).acceleration(exactly(signed)), tolerance=_SMOOTH_TOLERANCE),
                replace(call.at(foot).acceleration(NO_CHANGE), tolerance=2 * _SMOOTH_TOLERANCE),
                replace(call.at().change_speed(half), tolerance=math.inf),
                replace(call.at().jerk(_SMOOTH_JERK), tolerance=math.inf),
            )
            for name, apex, foot in _HALVES
        )
        whole = call.requiring(arrival, call.at().acceleration(Span(-peak, peak, band=True)))
        return replace(whole, kind="serial", children=halves)
    if peak:
        return call.reaching(arrival, replace(call.at().acceleration(exactly(peak)), either_way=True))
    if profile == "asap":
        most, braking = (limit_of(call.actor, name) for name in ("max_acceleration", "max_braking"))
        limit = free_parameter(call.arguments, "speeds_up", BOOL) * (most + braking) - braking
        return call.reaching(arrival, call.at().acceleration(exactly(limit)))
    return call.reaching(arrival, *[call.at().keep("acceleration")] * (profile == "constant"))


def _change_acceleration(call: Invocation) -> Phase:
    arrival = call.at("end").acceleration(exactly(call.value("target", ACCELERATION)))
    profile, peak = call.profile("constant", "asap"), call.peak(_JERK)
    if profile == "asap" and not peak:
        return replace(call.requiring(arrival), until=Until(TRUE, call.phase.origin))
    ramp = [call.at().no_jolt(tolerance=1.0)]
    if peak or profile == "constant":
        jerk = call.at().jerk(exactly(peak or call.open_peak(_JERK, (0.5, 5.0))))
        ramp.append(replace(jerk, either_way=True))
    return call.reaching(arrival, *ramp)


def _sweeping(call: Invocation, offset: Span) -> Phase:
    profile, peak = call.profile("constant", "smooth", "asap"), call.peak(SPEED)
    if profile == "asap" and not peak:
        location = call.arguments["rate_profile"].location
        raise unsupported("'asap' across the road without a 'rate_peak'", location, "Give a 'rate_peak'.")
    constant = profile in ("constant", "asap")
    sweep = Sweep(constant, peak or (call.open_peak(SPEED, (0.4, 2.0)) if constant else None))
    return replace(
        call.requiring(call.at("end").lateral(offset), *sweep_relations(call.at(), sweep)), sweep=sweep
    )


def _change_lane(call: Invocation) -> Phase:
    arguments = call.arguments
    arguments.refuse("target")
    reference = None
    if "reference" in arguments:
        other = evaluate(arguments["reference"], arguments.scope)
        if not (isinstance(other, Instance) and other.name == call.actor):
            reference = arguments.other_vehicle("reference", call.actor)
    if "side" in arguments and getattr(arguments["side"], "bare", "") == "same":
        lanes, side = NO_CHANGE, LEFT + 0.0
    else:
        lanes = lanes_in(arguments, 0, "num_of_lanes")
        side = side_in(arguments, "side", "lane_change_side")  # type: ignore[assignment]
    call.requiring(
        call.at("end").lane_beside(lanes, reference, side)
        if reference
        else call.at().change_lane(lanes, side)
    )
    return _sweeping(call, amount(arguments, "offset", LENGTH, NO_CHANGE))


def _follow_lane(call: Invocation) -> Phase:
    arguments = call.arguments
    arguments.refuse("target")
    offset = amount(arguments, "offset", LENGTH, NO_CHANGE)
    whole = call.requiring(call.at().keep("lane"))
    if "rate_peak" not in arguments:
        at_once = call.profile("constant", "smooth", "asap") == "none"
        return call.requiring(call.at().lateral(offset)) if at_once else _sweeping(call, offset)
    if not offset.band:
        offset = exactly(free_parameter(arguments, "offset", Number(LENGTH), offset))
    parts = _sweeping(call.part("shift"), offset), call.part("hold").requiring(call.at().lateral(offset))
    return replace(whole, kind="serial", children=parts)


def _change_gap(call: Invocation, *, in_time: bool, fronts: bool) -> Phase:
    arguments, kind = call.arguments, "headway_direction" if fronts else "gap_direction"
    directions = ("ahead", "behind", *(() if in_time or fronts else ("left", "right")))
    if "direction" not in arguments:
        raise InputError(f"'{arguments.call.name}' needs a 'direction'", arguments.call.location, "Add it.")
    direction, reference = (
        arguments.member("direction", kind, directions),
        arguments.other_vehicle("reference", call.actor),
    )
    target = exactly(call.value("target", TIME if in_time else LENGTH))
    if side := {"left": LEFT, "right": RIGHT}.get(direction):
        arrival = call.at("end").lateral(target, reference, side, (-side, side))
        return replace(call.requiring(arrival, *sweep_relations(call.at(), Sweep())), sweep=Sweep())
    behind = direction == "behind"
    return call.reaching(
        call.at("end").position(target, reference, behind=behind, in_time=in_time, fronts=fronts)
    )


def _keep_gap(call: Invocation, *, in_time: bool, fronts: bool) -> Phase:
    arguments = call.arguments
    reference = arguments.other_vehicle("reference", call.actor)
    directions = ("longitudinal", *(() if in_time else ("lateral",)))
    across = arguments.member("direction", "road_distance_direction", directions) == "lateral"
    if not in_time:
        kept = call.kept("distance", LENGTH, _KEPT_DISTANCE)
        return call.requiring(call.at().apart("offset" if across else "position", kept, reference))
    # A time is counted at the speed of the one behind, so it matters who that is, and it must move.
    kept, sides = call.kept("time", TIME, _KEPT_TIME), ("ahead", "behind")
    declare_branches(arguments.scope, sides, call.phase.origin)
    branches = tuple(
        call.part(side).requiring(
            call.at().position(kept, reference, behind=side == "behind", in_time=True, fronts=fronts),
            replace(call.at(), actor=rear).speed(_MOVING),
        )
        for side, rear in zip(sides, (reference, call.actor), strict=True)
    )
    return replace(call.phase, kind="one_of", children=branches)


ACTIONS = {
    "drive": Action(_drive, ("path",), ("adjust",)),
    "move": Action(_drive),
    "walk": Action(_drive),
    "remain_stationary": Action(
        lambda call: call.requiring(call.at().speed(NO_CHANGE), call.at().keep("position"))
    ),
    "assign_speed": Action(_assign_speed, ("speed",)),
    "assign_position": Action(_assign_position, _POINTS),
    "change_speed": Action(_change_speed, ("target", *RATES)),
    "keep_speed": Action(lambda call: call.requiring(call.at().keep("speed"))),
    "change_acceleration": Action(_change_acceleration, ("target", *RATES)),
    "keep_acceleration": Action(
        lambda call: call.requiring(call.at().no_jolt(), call.at().keep("acceleration"))
    ),
    "change_lane": Action(_change_lane, ("num_of_lanes", "side", "reference", "offset", *RATES), ("target",)),
    "follow_lane": Action(_follow_lane, ("offset", *RATES), ("offset_range", "target")),
    **{
        f"{verb}_{unit}_{measure}": Action(
            partial(lower, in_time=unit == "time", fronts=measure == "headway"),
            ordered[: 1 if (verb, measure) == ("keep", "headway") else None],
        )
        for verb, lower, ordered in (
            ("change", _change_gap, ("target", "direction", "reference")),
            ("keep", _keep_gap, ("reference", "direction")),
        )
        for unit in ("space", "time")
        for measure in ("gap", "headway")
    },
}
