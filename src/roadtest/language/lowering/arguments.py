"""The arguments of one call, matched to the names that the callee knows."""

import math
from collections.abc import Sequence

from roadtest.core.errors import InputError, suggest
from roadtest.language.declarations.types import BOOL, Number
from roadtest.language.lowering.evaluation import constant, evaluate, require_static, scalar, scalars_in
from roadtest.language.lowering.operators import as_scalar, mismatch
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Range, Scalar
from roadtest.language.parsing.syntax import Call, Node
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Constant
from roadtest.scenario.model import Span


class Arguments:
    """`ordered` are the names that may be left out, in their order; `named` are the others."""

    def __init__(self, call: Call, scope: Scope, ordered: Sequence[str], named: Sequence[str] = ()) -> None:
        self.call = call
        self.scope = scope
        self.nodes: dict[str, Node] = {}
        known = [*ordered, *named]
        for position, argument in enumerate(call.arguments):
            if argument.name is None and position >= len(ordered):
                remedy = f"Name it. {suggest('', named)}" if named else "Remove it."
                raise InputError(f"'{call.name}' cannot place this argument", argument.location, remedy)
            name = argument.name or ordered[position]
            if name not in known:
                remedy = suggest(name, known) or "It takes none."
                raise InputError(f"'{call.name}' has no argument '{name}'", argument.location, remedy)
            if name in self.nodes:
                raise InputError(f"'{name}' is given twice", argument.location, "Remove one of the two.")
            self.nodes[name] = argument.value

    def __contains__(self, name: str) -> bool:
        return name in self.nodes

    def __getitem__(self, name: str) -> Node:
        if name not in self.nodes:
            raise InputError(f"'{self.call.name}' needs its argument '{name}'", self.call.location, "Add it.")
        return self.nodes[name]

    def one_of(self, *names: str) -> str | None:
        """Which of these is given, if any: they exclude each other."""
        given = [name for name in self.nodes if name in names]
        if len(given) > 1:
            cause = f"'{given[0]}' and '{given[1]}' exclude each other"
            raise InputError(cause, self[given[1]].location, "Remove one of the two.")
        return given[0] if given else None

    def refuse(self, *names: str) -> None:
        for name in names:
            if name in self:
                raise unsupported(f"the argument '{name}' of '{self.call.name}'", self[name].location)

    def span(self, name: str, wanted: Number, *, band: bool = False) -> Span:
        """A value or a range."""
        node = self[name]
        value = evaluate(node, self.scope, wanted)
        if not isinstance(value, Range | Scalar):
            raise mismatch(wanted, value, node.location)
        require_static(value, node.location)
        ends = [as_scalar(end, wanted, node.location).expression for end in scalars_in(value)]
        for end in ends:
            if isinstance(end, Constant) and (math.isnan(end.value) or (math.isinf(end.value) and not band)):
                raise InputError(f"'{name}' must be finite", node.location, "Give a number for each end.")
        return Span(ends[0], ends[-1], band)

    def instance(self, name: str) -> Instance:
        value = evaluate(self[name], self.scope)
        if not isinstance(value, Instance):
            raise mismatch("actor or struct", value, self[name].location)
        return value

    def other_vehicle(self, name: str, actor: str) -> str:
        value, location = evaluate(self[name], self.scope), self[name].location
        if not isinstance(value, Instance) or not value.is_on_road:
            raise mismatch("vehicle", value, location)
        if value.name == actor:
            raise InputError(f"'{actor}' cannot be its own reference", location, "Name another vehicle.")
        return value.name

    def member(self, name: str, enum: str, supported: Sequence[str]) -> str:
        """A constant of a standard enum; the first of `supported` if it is left out."""
        if name not in self:
            return supported[0]
        of, location = self.scope.program.standard_enum(enum), self[name].location
        chosen = of.members[int(constant(scalar(self[name], self.scope, of), self.scope, location))]
        if chosen not in supported:
            raise unsupported(f"'{name}: {chosen}' in '{self.call.name}'", location, suggest("", supported))
        return chosen

    def flag(self, name: str, *, default: bool) -> bool:
        if name not in self:
            return default
        return bool(constant(scalar(self[name], self.scope, BOOL), self.scope, self[name].location))
