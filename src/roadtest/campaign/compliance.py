"""Judges a batch of tests by requirements."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from roadtest.campaign.evidence import Evidence
from roadtest.core.arrays import Floats, Mask
from roadtest.logic.expression import Constant, Measure, leaves
from roadtest.logic.formula import Connective, Formula, Negation, Predicate, Quantifier, parts_of, unit_of
from roadtest.logic.recording import Block
from roadtest.logic.robustness import Monitor
from roadtest.logic.verdicts import FAILED, Judgements, judge
from roadtest.scenario.rulebook import COLLISIONS, OFFENCES, STAY_ON_ROAD, Rulebook


class Course(NamedTuple):
    """How one test went by one requirement."""

    name: str
    unit: str
    values: Floats
    """At each sample, the margin of what the outermost temporal operator ranges over."""
    verdict: str
    robustness: float
    vacuous: bool
    part: str | None
    """The sub-formula that decided, unless the requirement was met in earnest."""
    time: float | None
    """When it did; for a pass, the sample that gave the robustness, if one did."""


def judge_tests(requirements: Mapping[str, Formula], evidence: Evidence) -> dict[str, Judgements]:
    """Each test is judged on all of its samples. Of a default requirement, no pass is called vacuous."""
    defaults = requirements.defaults if isinstance(requirements, Rulebook) else frozenset()
    block = evidence.block
    return {
        name: _by_default(name, formula, evidence, block) if name in defaults else judge(formula, block)
        for name, formula in requirements.items()
    }


def _by_default(name: str, formula: Formula, evidence: Evidence, block: Block) -> Judgements:
    """It runs for every test, so it takes what the measures of a test know already, and skips what it can."""
    if name in COLLISIONS:
        conditions = [part.condition for part in parts_of(formula) if isinstance(part, Predicate)]
        actors = [leaf.actors for each in conditions for leaf in leaves(each) if isinstance(leaf, Measure)]
        index = evidence.trace.actors.index
        if actors:
            least = evidence.clearance((index(one), index(other)) for one, other in actors)
            return _decided(least, least > 0)
    elif name == STAY_ON_ROAD:
        least = np.min(list(evidence.margins.values()), axis=0)
        return _decided(least, least >= 0)
    elif isinstance(formula, Connective) and (applies := Monitor(block).at_start(formula.left) > 0).any():
        found = judge(formula.right, block, vacuity=False, only=applies)
        found.robustness[~applies] = np.inf
        return found
    return Judgements.passing(np.full(block.traces, np.inf))


def _decided(robustness: Floats, holds: Mask) -> Judgements:
    found = Judgements.passing(robustness)
    found.verdict[~holds] = FAILED
    return found


def courses(requirements: Rulebook, evidence: Evidence) -> list[list[Course]]:
    """For each test of a small batch, a course for each requirement."""
    block, found = evidence.block, judge_tests(requirements, evidence)
    result: list[list[Course]] = [[] for _ in range(block.traces)]
    for name, formula in requirements.items():
        is_default = name in requirements.defaults
        if is_default and name in OFFENCES and isinstance(formula, Connective):
            formula = formula.right
        series = Monitor(block).series(_body(formula))
        for test, judged in enumerate(found[name]):
            values = np.array(series[test, : block.last[test] + 1], float)
            if is_default and judged.robustness == np.inf:
                values[:] = np.inf
            part, time = judged.part, judged.time
            if time is None and np.isfinite(judged.robustness) and not judged.vacuous:
                time = float(block.clock.time[np.abs(values - judged.robustness).argmin()])
            if part is None and judged.verdict == "failed":
                part = _body(formula).text
            own = (judged.verdict, judged.robustness, judged.vacuous, part, time)
            result[test].append(Course(name, unit_of(formula), values, *own))
    return result


def _body(formula: Formula) -> Formula:
    """The formula without its outermost `always` and `eventually`."""
    match formula:
        case Quantifier(past=False):
            return formula.operand
        case Negation():
            return Negation(formula.text, _body(formula.operand))
        case Connective(operator="and", left=Predicate(condition=Constant(1.0))):
            return _body(formula.right)
        case Connective():
            return Connective(formula.text, formula.operator, _body(formula.left), _body(formula.right))
    return formula
