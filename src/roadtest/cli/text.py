"""The commands' results, in words."""

import shlex
from collections.abc import Sequence
from textwrap import indent
from typing import TYPE_CHECKING

from roadtest.report.wording import command, count, share

if TYPE_CHECKING:
    from roadtest.api.checking import CheckResult, ParameterRange
    from roadtest.api.exporting import ExportResult
    from roadtest.api.listing import Listing
    from roadtest.api.replaying import ReplayResult
    from roadtest.api.running import RunResult
    from roadtest.api.starting import InitResult
    from roadtest.campaign.summary import Summary
    from roadtest.scenario.coverage import Coverage

_MOST_REASONS, _MOST_HOLES, _MOST_FILES = 3, 3, 6


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  "
        + "  ".join(
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def run_summary(result: "RunResult") -> str:
    manifest, summary = result.campaign.manifest, result.campaign.summary
    rows = []
    for verdict in ("passed", "failed", "not_reached", "error"):
        reasons = [reason for reason in summary.reasons if reason.verdict == verdict]
        texts = [f"{reason.text} ({reason.count:,})" for reason in reasons[:_MOST_REASONS]] + ["..."] * (
            len(reasons) > _MOST_REASONS
        )
        tests = summary.verdicts[verdict]
        rows.append(
            (verdict.replace("_", " "), f"{tests:,}", share(tests / result.tests), texts[0] if texts else "")
        )
        rows += [("", "", "", text) for text in texts[1:]]
    lines = [
        f"{manifest.scenario} with {manifest.driver_label} on {manifest.map}: {count(result.tests, 'test')}",
        *aligned(rows, right=(1, 2)),
    ]
    cut_short = f", and a collision cut it short in {result.cut_short:,} more" if result.cut_short else ""
    lines.append(f"The scenario happened in {result.happened:,}{cut_short}.")
    if repetition := manifest.repetition.words:
        lines.append(repetition)
    if summary.collisions and manifest.ego:
        lines.append(
            f"A reference model (careful, fsm or rss) avoids {summary.avoidable:,} of "
            f"{count(summary.collisions, 'collision')}."
        )
    if summary.fails_anyway is not None and (failed := summary.verdicts["failed"]):
        lines.append(
            f"With perfect perception, {summary.fails_anyway:,} of {count(failed, 'failed test')} fail too."
        )
    if summary.missed_deadlines is not None:
        missed, late = count(summary.missed_deadlines, "deadline"), count(summary.late_tests, "test")
        lines.append(f"In real time, the driver missed {missed}, in {late}.")
    if broken := [f"{name} {tests:,}" for name, tests in summary.violations.most_common() if tests]:
        lines.append(f"Tests that broke each requirement: {', '.join(broken)}.")
    for words, names in (("waived", summary.waived), ("replaced", summary.replaced)):
        lines += [f"Default requirements {words}: {', '.join(names)}."] * bool(names)
    lines += vacuous_lines(summary)
    if error := next((reason for reason in summary.reasons if reason.verdict == "error"), None):
        lines += ["", f"Test {error.first}: {error.detail}"]
    # The holes that a regression test leaves are no news.
    if result.coverage is not None and result.tests > 1:
        lines += [
            "",
            f"Coverage {share(result.coverage)}",
            *aligned([_item(item) for item in summary.items if item.goal.kind == "cover"], right=(1,)),
        ]
    replay = command("replay", result.out, summary.worst["test"][_first_to_see(summary)].astype(int))
    lines += ["", f"Report: {result.report}", f"Next:   {replay}"]
    if result.failed and result.tests > 1:
        lines.append(f"        {command('triage', result.out)}    # where it fails, and regression tests")
    return "\n".join(lines)


def _first_to_see(summary: "Summary") -> int:
    from roadtest.campaign.outcomes import GRAVITY

    return int(GRAVITY[summary.worst["verdict"].astype(int)].argmax())


def vacuous_lines(summary: "Summary") -> list[str]:
    return [
        f"{name} was not put to the test in {tests:,}: its premise never held."
        for name, tests in summary.vacuous.items()
    ]


def _item(item: "Coverage") -> tuple[str, str, str]:
    holes = item.holes
    more = f" and {len(holes) - _MOST_HOLES} more" if len(holes) > _MOST_HOLES else ""
    return (
        item.goal.name,
        f"{item.filled}/{item.hits.size}",
        "; ".join(
            [f"{len(item.unreachable)} unreachable"] * bool(item.unreachable)
            + [f"holes: {'; '.join(holes[:_MOST_HOLES])}{more}"] * bool(holes)
        ),
    )


def check_summary(result: "CheckResult") -> str:
    lines = []
    for file in result.good:
        lines.append(f"{file}: ok")
        own = [parameter for parameter in result.parameters if parameter.file == file]
        stated = [parameter for parameter in own if parameter.line is not None]
        if stated:
            lines += aligned([("parameter", "line", "feasible", ""), *map(_parameter, stated)], right=(1,))
        if left_open := [
            parameter for parameter in own if parameter.line is None and parameter.low != parameter.high
        ]:
            lines += [
                "",
                *aligned(
                    [
                        ("left open or implied", "seen in a sample"),
                        *((own.name, _span(own.low, own.high, own.unit)) for own in left_open),
                    ]
                ),
            ]
    return "\n".join(lines)


def _parameter(parameter: "ParameterRange") -> tuple[str, str, str, str]:
    feasible = ", ".join(parameter.values) or _span(parameter.low, parameter.high, parameter.unit)
    stated = (
        ""
        if parameter.values
        else f" from {_span(parameter.stated_low, parameter.stated_high, parameter.unit)}"
    )
    return (
        parameter.name,
        str(parameter.line or "set"),
        feasible,
        f"narrowed{stated}" if parameter.narrowed else "",
    )


def _span(low: float | None, high: float | None, unit: str) -> str:
    factor, unit = (3.6, "kph") if unit == "m/s" else (1.0, unit)
    ends = dict.fromkeys("" if end is None else f"{round(end * factor, 4) + 0.0:.4g}" for end in (low, high))
    return f"{' .. '.join(ends)} {unit}".strip()


def replay_summary(result: "ReplayResult") -> str:
    lines = [f"Test {result.test} with {result.driver}: {result.verdict.replace('_', ' ')}"]
    lines += [indent(result.reason, "  ")] if result.reason else []
    lines.append(
        "The trace is identical to the recorded one."
        if result.identical
        else (
            "The trace DIFFERS from the recorded one, whose verdict was: "
            f"{result.recorded_verdict.replace('_', ' ')}."
        )
    )
    lines += ["Perception:", *(f"  {own}" for own in result.culprits)] if result.culprits else []
    shown = [
        (name, f"{value:.4g}" if isinstance(value, float) else str(value))
        for name, value in result.row.items()
        if value is not None and _worth_showing(name)
    ]
    return "\n".join([*lines, "In SI units:", *aligned(shown), f"Page: {result.page}"])


def _worth_showing(column: str) -> bool:
    return column not in ("test", "verdict", "reason") and (
        "." not in column
        or column.startswith(("measure.", "robustness.", "record."))
        or column.endswith(".start_speed")
    )


def export_summary(result: "ExportResult") -> str:
    lines = [f"Wrote {path}" for path in result.files[:_MOST_FILES]]
    if (more := len(result.files) - _MOST_FILES) > 0:
        lines.append(f"and {count(more, 'more file')}")
    return "\n".join(
        lines + [f"The campaign is unfinished: {result.missing:,} tests have not run."] * bool(result.missing)
    )


def listing(result: "Listing") -> str:
    sections = {
        f"Scenarios, in {result.folder}": result.scenarios,
        "Drivers": result.drivers,
        "Roads": result.maps,
        "Sensors": result.sensors,
        f"Plans, in {result.plans_folder}; none is a type approval": result.plans,
    }
    lines = [
        line for title, entries in sections.items() for line in (title, *aligned(list(entries.items())), "")
    ]
    return "\n".join([*lines, "Next: roadtest run cut_in --driver acc"])


def init_summary(result: "InitResult") -> str:
    run = "roadtest run scenario.osc --driver driver.py:drive --vehicle vehicle.toml"
    return "\n".join(
        [*(f"Wrote {file}" for file in result.files), f"Next: cd {shlex.quote(str(result.folder))} && {run}"]
    )
