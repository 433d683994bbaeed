"""JUnit XML, as the schema `junit-10.xsd` of Jenkins' xUnit plugin has it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from xml.sax.saxutils import escape

from roadtest.core.markup import DECLARATION, element
from roadtest.core.text import printable

Outcome = Literal["passed", "failed", "error", "skipped"]
_TAGS = {"passed": None, "failed": "failure", "error": "error", "skipped": "skipped"}


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    outcome: Outcome
    message: str = ""
    """Its first line is what a list of results shows."""
    properties: Mapping[str, object] = field(default_factory=dict)
    """The schema has none for a case, so they are lines of its text."""


@dataclass(frozen=True, slots=True)
class Suite:
    name: str
    cases: Sequence[Case]
    properties: Mapping[str, object] = field(default_factory=dict)


def junit_xml(name: str, suites: Sequence[Suite]) -> bytes:
    """The whole file."""
    cases = [case for suite in suites for case in suite.cases]
    root = element("testsuites", "\n", *map(_suite, suites), name=printable(name), **_counts(cases))
    return f"{DECLARATION}\n{root}\n".encode()


def _counts(cases: Sequence[Case]) -> dict[str, int]:
    outcomes = Counter(case.outcome for case in cases)
    return {"tests": len(cases), "failures": outcomes["failed"], "errors": outcomes["error"]}


def _suite(suite: Suite) -> str:
    name, skipped = printable(suite.name), sum(case.outcome == "skipped" for case in suite.cases)
    properties = [element("property", name=key, value=value) for key, value in _texts(suite.properties)]
    children = [element("properties", *properties), *(_case(case, name) for case in suite.cases)]
    lines = "".join(f"\n  {child}" for child in children)
    return element("testsuite", lines, "\n", name=name, **_counts(suite.cases), skipped=skipped) + "\n"


def _case(case: Case, suite: str) -> str:
    message = printable(case.message)
    lines = [message, *(f"{key}: {value}" for key, value in _texts(case.properties))]
    text = escape("\n".join(filter(None, lines)))
    if tag := _TAGS[case.outcome]:
        children = [element(tag, text, message=message.partition("\n")[0])]
    else:
        children = [element("system-out", text)] if text else []
    return element("testcase", *children, classname=suite, name=printable(case.name))


def _texts(properties: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    return ((printable(key), printable(str(value))) for key, value in properties.items() if value is not None)
