"""What each modifier means, said once.

A relation is a measure over actors' states and a span in which it must lie. The generator reads
the states from its plan and the matcher from a trace; the director steers the relation's axis.
"""

import math
from dataclasses import dataclass, replace

from roadtest.logic.crossings import on_samples
from roadtest.logic.expression import Constant, Earlier, Expression, Operation, State, apply, leaves
from roadtest.scenario.model import ROAD_LANES, At, Axis, Origin, Relation, Span, Until, length_of, width_of

TOLERANCE: dict[Axis, float] = {
    "position": 0.5,
    "speed": 1 / 3.6,
    "acceleration": 0.3,
    "lane": 0.0,
    "offset": 0.1,
}
"""How far outside its span the matcher still accepts a measure, in SI units."""

_JERK_TOLERANCE = 1.0

ZERO, ONE = Constant(0.0), Constant(1.0)
LEFT, RIGHT = ONE, Constant(-1.0)
NO_CHANGE, HOLDS = Span(ZERO, ZERO), Span(ONE, ONE, band=True)
_AXES: dict[str, Axis] = {
    "s": "position",
    "speed": "speed",
    "acceleration": "acceleration",
    "lane": "lane",
    "offset": "offset",
}


@dataclass(frozen=True, slots=True)
class Modifiers:
    """Builds the relations that one statement puts on one actor. A `side` is LEFT, RIGHT or open (None)."""

    actor: str
    origin: Origin
    at: At = "all"

    def speed(
        self, span: Span, reference: str | None = None, *, slower: bool = False, factor: Expression = ONE
    ) -> Relation:
        measure = self._ahead("speed", reference, factor)
        relation = self._relation("speed", "speed", measure, span, reference, RIGHT if slower else ONE)
        return replace(relation, factor=factor)

    def position(
        self,
        span: Span,
        reference: str | None = None,
        *,
        behind: bool = False,
        in_time: bool = False,
        fronts: bool = False,
    ) -> Relation:
        """The box centre along the route or, with a reference, bumper to bumper.

        `in_time` makes the span a time, at the speed of the vehicle that is behind. `fronts` measures
        from front to front.
        """
        gain = RIGHT if behind else ONE
        relation = self._relation(
            "position", "position", self._ahead("position", reference), span, reference, gain
        )
        if reference is not None:
            own, other = length_of(self.actor), length_of(reference)
            bodies = ((other - own) * gain if fronts else own + other) * 0.5
            relation = replace(relation, measure=relation.measure - bodies)
        if in_time:
            rear = self.actor if behind or reference is None else reference
            relation = replace(relation, name="headway", scale=State(rear, "speed"))
        return relation

    def lane(self, span: Span, counted_from: Expression = RIGHT) -> Relation:
        own = State(self.actor, "lane")
        measure = apply("if", apply("==", counted_from, RIGHT), own, ROAD_LANES + 1 - own)
        return replace(self._relation("lane", "lane", own, span), measure=measure, gain=-counted_from)

    def lane_beside(self, span: Span, reference: str, side: Expression | None) -> Relation:
        """`span` lanes to a side of the reference; NO_CHANGE is the same lane."""
        relation = self._relation(
            "lane", "lane", self._ahead("lane", reference), span, reference, side or ONE
        )
        return replace(relation, either_way=side is None and span != NO_CHANGE)

    def change_lane(self, span: Span, side: Expression | None) -> Relation:
        relation = self._relation("change_lane", "lane", self._ahead("lane"), span, None, side or ONE)
        return replace(relation, at="change", either_way=side is None)

    def change_speed(self, span: Span) -> Relation:
        return replace(self._relation("change_speed", "speed", self._ahead("speed"), span), at="change")

    def acceleration(self, span: Span) -> Relation:
        return self._relation("acceleration", "acceleration", self._ahead("acceleration"), span)

    def jerk(self, span: Span) -> Relation:
        relation = self._relation("jerk", "acceleration", State(self.actor, "jerk"), span)
        return replace(relation, tolerance=_JERK_TOLERANCE)

    def no_jolt(self, tolerance: float = TOLERANCE["acceleration"]) -> Relation:
        """The acceleration starts as it was before the phase."""
        own = self._ahead("acceleration")
        relation = self._relation("no_jolt", "acceleration", own - Earlier(own), NO_CHANGE)
        return replace(relation, at="start", tolerance=tolerance)

    def distance(self, span: Span) -> Relation:
        return replace(self._relation("distance", "position", self._ahead("position"), span), at="change")

    def apart(self, axis: Axis, span: Span, reference: str) -> Relation:
        """From the reference's centre to the actor's, along the road or across it."""
        if axis == "offset":
            return self.lateral(span, reference)
        return self._relation("position", axis, self._ahead(axis, reference), span, reference)

    def lateral(
        self,
        span: Span,
        reference: str | None = None,
        side: Expression = LEFT,
        lines: tuple[Expression, Expression] = (ZERO, ZERO),
    ) -> Relation:
        """How far a line of the actor lies to a side of a line of the reference, or of its own lane.

        The two `lines` are LEFT or RIGHT for an edge, and ZERO for the centre.
        """
        if reference is None:
            apart, other_width = self._ahead("offset"), State(self.actor, "lane_width")
        else:
            apart, other_width = State(self.actor, "t") - State(reference, "t"), width_of(reference)  # type: ignore[assignment]
        for line, width in ((lines[0], width_of(self.actor)), (-lines[1], other_width)):
            apart = apart if line == ZERO else apart + width * line * 0.5
        return self._relation("lateral", "offset", apart, span, reference, side)

    def watch(self, name: str, measure: Expression, span: Span) -> Relation:
        """For the matcher alone."""
        return Relation(
            name,
            self.actor,
            None,
            None,
            self.at,
            measure,
            span,
            ONE,
            ONE,
            ONE,
            0.0,
            self.origin,
            solved=False,
        )

    def keep(self, axis: Axis) -> Relation:
        """`keep_speed`, `keep_lane` or `keep_position`."""
        return replace(self._relation(f"keep_{axis}", axis, self._ahead(axis), NO_CHANGE), at="steady")

    def _ahead(self, axis: Axis, reference: str | None = None, factor: Expression = ONE) -> Expression:
        own = State(self.actor, "s" if axis == "position" else axis)
        return own if reference is None else own - State(reference, own.quantity) * factor

    def _relation(
        self,
        name: str,
        axis: Axis,
        measure: Expression,
        span: Span,
        reference: str | None = None,
        gain: Expression = ONE,
    ) -> Relation:
        return Relation(
            name,
            self.actor,
            reference,
            axis,
            self.at,
            measure * gain,
            span,
            ONE,
            gain,
            ONE,
            TOLERANCE[axis],
            self.origin,
        )


def conditions(condition: Expression, origin: Origin) -> list[Relation]:
    """The relations of a `keep` that reads actors' states (not measures): it holds throughout its phase."""
    if isinstance(condition, Operation) and condition.operator == "and":
        return [relation for part in condition.operands for relation in conditions(part, origin)]
    if steered := _comparison(condition, origin):
        return [steered]
    actors = [leaf.actor for leaf in leaves(condition) if isinstance(leaf, State)]
    return [
        Relation(
            "keep", next(iter(actors), ""), None, None, "all", condition, HOLDS, ONE, ONE, ONE, 0.0, origin
        )
    ]


def watched(until: Until) -> Expression:
    """Its condition on a trace's samples. Where it need not come, being near a value is not reaching it."""
    return on_samples(until.condition) if until.required else on_samples(until.condition, near=1e-6)


def fires(until: Until) -> Expression:
    """True where the phase may end. One whose condition holds from its start ends after a step."""
    condition = watched(until)
    return condition if until.moment else apply("or", condition, Earlier(condition))


def endings(until: Until) -> list[Relation]:
    """What the matcher asks of a phase with an `until`."""
    modifiers = Modifiers("", until.origin, "end")
    holds = modifiers.watch("until", fires(until), HOLDS)
    # What is undefined, such as the time gap to a standing vehicle, does not end the phase.
    not_yet = modifiers.watch("until", watched(until), NO_CHANGE)
    return [replace(not_yet, at="before")] * (not until.moment) + [holds] * until.required


def _comparison(condition: Expression, origin: Origin) -> Relation | None:
    """A comparison of one axis of an actor with parameters or the same axis of another, if it is one."""
    if not isinstance(condition, Operation) or condition.operator not in ("<", "<=", "=="):
        return None
    left, right = condition.operands
    terms = [*_terms(left, 1), *_terms(right, -1)]
    states = [(term, sign) for term, sign in terms if isinstance(term, State)]
    others = [term * sign for term, sign in terms if not isinstance(term, State)]
    if any(isinstance(leaf, State) for term in others for leaf in leaves(term)):
        return None
    match states:
        case [(own, sign)]:
            reference = None
        case [(own, sign), (other, opposite)] if opposite == -sign and other.quantity == own.quantity:
            reference = other.actor
        case _:
            return None
    if own.quantity not in _AXES:
        return None
    axis, limit = _AXES[own.quantity], -sum(others, start=ZERO + 0.0)
    if condition.operator == "==":
        span = Span(limit, limit)
    else:
        # Lanes are whole numbers: "below 2" must leave lane 2 out.
        strict = 1e-6 if condition.operator == "<" else 0.0
        span = Span(Constant(-math.inf), limit - strict, band=True)
    modifiers = Modifiers(own.actor, origin)
    relation = modifiers._relation(
        "keep", axis, modifiers._ahead(axis, reference), span, reference, Constant(sign)
    )
    # With a tolerance, `speed > 0kph` would hold of a car that stands.
    return replace(relation, tolerance=0.0) if condition.operator == "<" else relation


def _terms(expression: Expression, sign: float) -> list[tuple[Expression, float]]:
    if isinstance(expression, Operation) and expression.operator in "+-":
        left, right = expression.operands
        return _terms(left, sign) + _terms(right, sign if expression.operator == "+" else -sign)
    return [(expression, sign)]
