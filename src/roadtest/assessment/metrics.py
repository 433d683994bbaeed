"""Thresholds on perception: a path into a result's JSON, compared with a number."""

import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from roadtest.assessment.checks import Check, without_evidence
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import parse_quantity

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
_FORM = re.compile(r"\s*([^<>=]+?)\s*(>=|<=|==|>|<)\s*([^<>=]+?)\s*")
_EVERY = "*"


@dataclass(frozen=True, slots=True)
class Metric:
    text: str
    path: str
    operator: str
    threshold: float


def parse_metric(text: str, location: Location) -> Metric:
    match = _FORM.fullmatch(text)
    if not match or (threshold := parse_quantity(match[3].removesuffix("%").strip(), location)) is None:
        remedy = "Write a key of the command's JSON and a threshold, as in 'classes.car.recall >= 0.9'."
        raise InputError(f"'{text:.80}' is no threshold on a metric", location, remedy)
    return Metric(text.strip(), match[1], match[2], threshold / 100 if match[3].endswith("%") else threshold)


def checked(metric: Metric, result: Mapping[str, Any]) -> Check:
    """With a `*`, the worst of the values decides. One that is undefined meets nothing."""
    found = dict(_values(result, metric.path, ""))
    if not found:
        return without_evidence("metric", metric.text, "The result has nothing there.")
    for path, value in found.items():
        if isinstance(value, str):
            return without_evidence("metric", metric.text, f"{path} {value}")
    numbers = {path: value for path, value in found.items() if isinstance(value, float)}
    sign = {">": -1.0, "<": 1.0}.get(metric.operator[0])
    path = max(numbers, key=lambda own: sign * numbers[own] if sign else abs(numbers[own] - metric.threshold))
    value, met = numbers[path], _OPERATORS[metric.operator](numbers[path], metric.threshold)
    finding = f"{path} is {value:.4g}" + f", the worst of {len(numbers):,}" * (len(numbers) > 1) + "."
    smaller, greater = sorted((value, metric.threshold))
    nearness = 1.0 if met else smaller / greater if smaller > 0 else 0.0
    return Check(
        "metric", "met" if met else "missed", metric.text, finding, value, metric.threshold, nearness
    )


def soundness(result: Mapping[str, Any]) -> Check:
    """Of a stress test."""
    claim, errors = "The perceiver finds something, and never raises or returns nonsense", result["errors"]
    if errors:
        return Check("perceiver", "missed", claim, f"It failed on {errors:,} frames.", errors, 0, 0.0)
    if not result["clean"]:
        return without_evidence("perceiver", claim, "It scores nothing on the clean frames.")
    return Check(
        "perceiver",
        "met",
        claim,
        f"It scores {result['clean']:.3g} on the clean frames, {result['scored']}.",
        0,
        0,
    )


def _values(node: Any, path: str, passed: str) -> Iterator[tuple[str, float | str]]:
    """Each number at the path, or what is wrong there. A list goes by its members' names, or their places."""
    if not path:
        is_number = isinstance(node, int | float) and node == node
        yield passed, float(node) if is_number else "is undefined." if node is None else "is no number."
        return
    members = node if isinstance(node, dict) else {}
    if isinstance(node, list):
        members = {
            own.get("name", str(at)) if isinstance(own, dict) else str(at): own for at, own in enumerate(node)
        }
    head, _, rest = path.partition(".")
    # A name may have dots, and the longest that fits is meant.
    fitting = [key for key in members if f"{path}.".lower().startswith(f"{key}.".lower())]
    if head == _EVERY:
        # A fault that changes nothing which the perceiver reads says nothing of it.
        chosen = {
            key: rest for key, own in members.items() if not isinstance(own, dict) or own.get("reached", True)
        }
    elif fitting:
        key = max(fitting, key=lambda own: (len(own), path.startswith(own)))
        chosen = {key: path[len(key) + 1 :]}
    else:
        yield passed or "The result", f"has no '{head}'. {suggest(head, members)}".rstrip()
        return
    for key, below in chosen.items():
        yield from _values(members[key], below, f"{passed}.{key}".lstrip("."))
