"""What the names and bare numbers in a formula over a user's own signals stand for.

A signal without a stated unit, and a bare number, measure whatever their first use implies. That is a
linear system in the exponents of the base units. It is solved here; the evaluator refuses conflicts.
"""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import TypeAlias

from roadtest.core.errors import InputError, suggest
from roadtest.core.units import TIME, UNITS, Dimension, Unit
from roadtest.language.declarations.types import BOOL, Number
from roadtest.language.lowering.values import Scalar
from roadtest.language.parsing.formulas import CONNECTIVES
from roadtest.language.parsing.syntax import (
    Access,
    Call,
    Literal,
    Name,
    Node,
    Operator,
    Temporal,
    dotted_name,
)
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Expression, lift
from roadtest.logic.formula import Signal

FUNCTION_NAMES = ("abs", "min", "max", "sqrt", "range")

_Powers: TypeAlias = dict[Signal | Node | str, Fraction]
"""A product of powers of base units, and of the unknown units of signals and bare numbers."""


def resolve(
    formula: Node, signals: Collection[str], flags: Collection[str], units: Mapping[str, Unit]
) -> dict[Node, Scalar]:
    """`flags` are the Boolean ones among the signals."""
    inference = _Inference(signals, flags, units)
    inference.visit(formula)
    return {
        node: Scalar(value, BOOL if powers is None else Number(inference.dimension(powers)))
        for node, (value, powers) in inference.leaves.items()
    }


def _times(these: _Powers, those: _Powers, power: Fraction | int) -> _Powers:
    product = {key: these.get(key, Fraction()) + power * those.get(key, Fraction()) for key in these | those}
    return {key: exponent for key, exponent in product.items() if exponent}


def _powers(dimension: Dimension) -> _Powers:
    return {base: Fraction(power) for base, power in dimension._asdict().items() if power}


def _is_bare(node: Node) -> bool:
    return all(
        isinstance(each, Operator) or (isinstance(each, Literal) and not each.unit) for each in node.walk()
    )


class _Inference:
    def __init__(self, signals: Collection[str], flags: Collection[str], units: Mapping[str, Unit]) -> None:
        self._signals, self._flags, self._units = signals, flags, units
        self._equations: dict[Signal | Node, _Powers] = {}
        """Products that are 1, each with an unknown that no later one has."""
        self.leaves: dict[Node, tuple[Expression, _Powers | None]] = {}

    def dimension(self, powers: _Powers) -> Dimension:
        known = self._reduced(powers)
        return Dimension(*(int(known.get(base, 0)) for base in Dimension._fields))

    def visit(self, node: Node, factor: bool = False) -> _Powers:
        """A bare number that is a `factor` is a plain one, or no unit in a product could be wrong."""
        match node:
            case Literal(value=bool() | str()):
                return {}
            case Literal(unit=str(unit)):
                return _powers(UNITS[unit].dimension) if unit in UNITS else {node: Fraction(1)}
            case Literal():
                powers: _Powers = {} if factor else {node: Fraction(1)}
                self.leaves[node] = lift(float(node.value)), powers
                return powers
            case Name() | Access() if name := dotted_name(node):
                return self._signal(node, name)
            case Call():
                return self._call(node, factor)
            case Operator(symbol="*" | "/", operands=(left, right)):
                # As a whole, `1 / 2` is a bare number again.
                first = self.visit(left, factor or not _is_bare(node))
                return _times(first, self.visit(right, True), 1 if node.symbol == "*" else -1)
            case Operator(symbol="?", operands=(condition, *branches)):
                self.visit(condition)
                return self._alike([self.visit(each, factor) for each in branches])
            case Operator(symbol=symbol) if symbol in ("+", "-", "%", "..", ","):
                return self._alike([self.visit(each, factor) for each in node.operands])
            case Operator(symbol=symbol) if symbol != "[]":
                operands = [self.visit(each) for each in node.operands]
                if symbol not in CONNECTIVES:
                    self._alike(operands)
                return {}
            case Temporal():
                if node.window:
                    self._alike([_powers(TIME), self.visit(node.window)])
                for operand in node.operands:
                    self.visit(operand)
                return {}
        raise unsupported("an index, a cast or a member in a formula over signals", node.location)

    def _signal(self, node: Node, name: str) -> _Powers:
        if name not in self._signals:
            remedy = suggest(name, self._signals) or "No signals were given."
            raise InputError(f"unknown signal '{name}'", node.location, remedy)
        signal, unit = Signal(name), self._units.get(name)
        powers: _Powers = _powers(unit.dimension) if unit else {signal: Fraction(1)}
        value = signal * unit.factor + unit.offset if unit else signal
        self.leaves[node] = value, None if name in self._flags else powers
        return powers

    def _call(self, call: Call, factor: bool) -> _Powers:
        if not isinstance(call.callee, Name) or call.name not in FUNCTION_NAMES:
            raise InputError(
                f"unknown function '{call.name}'", call.location, suggest(call.name, FUNCTION_NAMES)
            )
        common = self._alike([self.visit(argument.value, factor) for argument in call.arguments])
        return _times({}, common, Fraction(1, 2)) if call.name == "sqrt" else common

    def _alike(self, operands: list[_Powers]) -> _Powers:
        for other in operands[1:]:
            ratio = self._reduced(_times(operands[0], other, -1))
            unknowns = [key for key in ratio if not isinstance(key, str)]
            if unknowns:
                # Solving for the lowest power keeps the exponents whole.
                self._equations[min(unknowns, key=lambda key: abs(ratio[key]))] = ratio
        return operands[0] if operands else {}

    def _reduced(self, powers: _Powers) -> _Powers:
        for unknown, equation in self._equations.items():
            if unknown in powers:
                powers = _times(powers, equation, -powers[unknown] / equation[unknown])
        return powers
