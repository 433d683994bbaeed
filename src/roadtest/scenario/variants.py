"""Variants: the trees of phases that are left once each `one_of` and each timeout is decided."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

from roadtest.core.errors import InputError
from roadtest.logic.expression import (
    FALSE,
    TRUE,
    Constant,
    During,
    Expression,
    Operation,
    Since,
    deep_leaves,
    substitute,
)
from roadtest.scenario.model import Constraint, Origin, Phase, Scenario, Span, Until, branch_of
from roadtest.scenario.timeline import START, Timeline, flatten

MAX_VARIANTS = 64
NOT_TAKEN = -1


@dataclass(frozen=True, slots=True)
class Variant:
    timeline: Timeline
    branches: dict[Expression, int]
    """The value of each `one_of`'s parameter; NOT_TAKEN for one that lies in another branch."""

    def decided(self, expression: Expression) -> Expression:
        return substitute(
            expression, lambda leaf: Constant(float(self.branches[leaf])) if leaf in self.branches else leaf
        )

    def binds(self, constraint: Constraint) -> bool:
        return self.decided(constraint.guard) == TRUE


def variants(scenario: Scenario) -> list[Variant]:
    root = scenario.root
    trees = list(islice(_trees(root), MAX_VARIANTS + 1))
    if len(trees) > MAX_VARIANTS:
        cause = f"the scenario can go in more than {MAX_VARIANTS} ways"
        raise InputError(cause, root.origin.location, "Use fewer one_of, or split it into several scenarios.")
    return [_variant(root, tree) for tree in trees]


def _trees(phase: Phase) -> Iterator[Phase]:
    """A `one_of` becomes a serial of its one branch."""
    options = [list(islice(_trees(child), MAX_VARIANTS + 1)) for child in phase.children]
    if phase.kind == "one_of":
        wholes = (replace(phase, kind="serial", children=(tree,)) for trees in options for tree in trees)
    else:
        wholes = (replace(phase, children=children) for children in product(*options))
    for whole in wholes:
        if (until := whole.until) and (limit := until.timeout):
            until = replace(until, timeout=None)
            yield replace(whole, until=until, duration=Span(Constant(0.0), limit))
            yield replace(whole, until=replace(until, required=False), duration=Span(limit, limit))
        else:
            yield whole


def _variant(root: Phase, tree: Phase) -> Variant:
    present = {phase.name for phase in tree.walk()}
    branches: dict[Expression, int] = {
        branch_of(phase.name): next(
            (index for index, child in enumerate(phase.children) if child.name in present), NOT_TAKEN
        )
        for phase in root.walk()
        if phase.kind == "one_of"
    }
    if tree.timeless:
        raise _refusal("a branch in which nothing takes time", tree.origin, "Add a drive or a wait to it.")
    timeline = flatten(_settled(tree, present, begun=False))
    for interval in timeline.intervals:
        for leaf in deep_leaves(until.condition) if (until := interval.phase.until) else ():
            if until and isinstance(leaf, Since) and timeline.boundary(leaf.moment) != START:
                remedy = "Write 'elapsed' in the wait or until itself."
                raise _refusal("waiting for the timer of a scenario that starts late", until.origin, remedy)
    return Variant(timeline, branches)


def _settled(phase: Phase, present: set[str], begun: bool) -> Phase:
    """Hands the relations of settings up to a phase that takes time, and finds what each `until` awaits."""
    if phase.kind == "setting" and begun:
        remedy = (
            "Put it first. A speed changes with change_speed, and the weather is the same all through a test."
        )
        raise _refusal(f"'{phase.origin.text}' after the scenario has begun", phase.origin, remedy)
    children = []
    for child in phase.children:
        children.append(_settled(child, present, begun))
        begun |= phase.kind == "serial" and not child.timeless
    handed = [
        replace(relation, at="start")
        if child.kind == "setting" and relation.at in ("all", "end")
        else relation
        for child in children
        if child.timeless
        for relation in child.relations
    ]
    until = phase.until and _awaiting(phase.until, present)
    return replace(phase, children=tuple(children), relations=(*phase.relations, *handed), until=until)


def _awaiting(until: Until, present: set[str]) -> Until:
    condition = substitute(
        until.condition,
        lambda leaf: FALSE if isinstance(leaf, During) and leaf.moment.phase not in present else leaf,
    )
    moments = [leaf for leaf in deep_leaves(condition) if isinstance(leaf, During)]
    if not moments:
        return replace(until, condition=condition)
    parts = [condition]
    for part in parts:
        parts += part.operands if isinstance(part, Operation) and part.operator == "and" else ()
    if len(moments) > 1 or moments[0] not in parts or not until.required:
        remedy = "Wait for one phase's start or end, for one emit, or for conditions and times."
        raise _refusal("waiting for whichever of several events comes first", until.origin, remedy)
    rest = substitute(condition, lambda leaf: TRUE if leaf == moments[0] else leaf)
    return replace(until, condition=rest, moment=moments[0].moment)


def _refusal(what: str, origin: Origin, remedy: str) -> InputError:
    return InputError(f"{what} is not supported", origin.location, remedy)
