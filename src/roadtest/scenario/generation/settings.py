"""`--set` of what the generator chooses, and of the ego's speed."""

from collections.abc import Sequence
from dataclasses import replace

from roadtest.core.errors import InputError
from roadtest.core.units import SPEED, Dimension, describe
from roadtest.logic.expression import Variable, apply, between
from roadtest.scenario.generation.kinematics import Motion
from roadtest.scenario.generation.pins import EGO_SPEED, as_number
from roadtest.scenario.generation.system import Role, System
from roadtest.scenario.model import Setting


def add_settings(system: System, settings: Sequence[Setting], ego: Sequence[Motion]) -> None:
    for setting in settings:
        if setting.name == EGO_SPEED:
            _bound_speed(system, setting, ego)
        elif unknown := system.unknowns.get(setting.name):
            _check_dimension(setting, unknown.type.dimension)
            system.unknowns[setting.name] = replace(
                unknown, role=Role.STATED, rank=0, taste="", origin=setting.origin
            )
            members = unknown.type.members or ("false", "true") * (unknown.type.kind == "boolean")
            own = as_number(setting, members)
            system.bound(Variable(own.name), own.low, own.high, own.origin)


def _bound_speed(system: System, setting: Setting, motions: Sequence[Motion]) -> None:
    _check_dimension(setting, SPEED)
    own = as_number(setting, ())
    system.require(between(motions[0].begin.speed, own.low, own.high), own.origin)
    for motion in motions:
        system.require(apply("<=", motion.end.speed, own.high), own.origin)


def _check_dimension(setting: Setting, dimension: Dimension) -> None:
    if setting.dimension is not None and setting.dimension != dimension:
        wanted, given = describe(dimension), describe(setting.dimension)
        cause = f"'{setting.name}' is of type {wanted}, not {given}"
        raise InputError(cause, setting.origin.location, f"Give it a unit of {wanted}.")
