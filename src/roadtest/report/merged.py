"""The page over several campaigns."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roadtest.campaign.store import REPORT
from roadtest.core.statuses import FELL_SHORT
from roadtest.methods.merging import Member, Merged, MergedItem
from roadtest.report import overview, wording
from roadtest.report.coverage import fitted, item_data
from roadtest.report.page import render
from roadtest.report.wording import count

_LEVELS = (0.05, 0.5, 0.95)


def merged_page(merged: Merged, folder: Path) -> str:
    """`folder` is where the page will lie."""
    platforms = merged.platforms
    return render(
        "merged.html",
        {"items": fitted(_item(merged, item) for item in merged.items), "platforms": list(platforms)},
        merged=merged,
        headline=merged_headline(merged),
        why=_chief_reason(merged),
        verdicts=overview.verdict_shares(merged.verdicts),
        platforms=platforms,
        members=[(own, _link(own, folder)) for own in merged.members],
        notes=notes_on(merged),
        kpis=_kpis(merged),
    )


def merged_headline(merged: Merged) -> overview.Headline:
    tests, open_ones = merged.verdicts.total(), sum(own.undecided for own in merged.members)
    doubt = f" {count(open_ones, 'campaign')} gave no verdict." * bool(open_ones)
    if failed := merged.verdicts["failed"]:
        return overview.Headline("failed", "Failed", f"{failed:,} of {count(tests, 'test')} failed.{doubt}")
    if any(own.status == FELL_SHORT for own in merged.members):
        return overview.Headline("failed", "Flaky", f"A test failed on running again.{doubt}")
    tone, word = ("not_reached", "No verdict") if open_ones or not tests else ("passed", "Passed")
    return overview.Headline(
        tone, word, f"{merged.verdicts['passed']:,} of {count(tests, 'test')} passed.{doubt}"
    )


def _chief_reason(merged: Merged) -> str:
    """Which campaign is most to blame."""
    worst = max(
        merged.members, key=lambda own: (own.verdicts["failed"], own.status == FELL_SHORT, own.status)
    )
    if not worst.status:
        return ""
    subject = f"The campaign '{worst.campaign.folder.name}', of {worst.campaign.manifest.scenario},"
    if not (failed := worst.verdicts["failed"]):
        return f"{subject} {'gave no verdict' if worst.undecided else 'is flaky'}."
    return f"{subject} has {count(failed, 'failure')}{', the most' * (failed < merged.verdicts['failed'])}."


def notes_on(merged: Merged) -> tuple[str, ...]:
    notes = []
    for own in merged.members:
        if own.repeated:
            part = "All" if own.repeated == own.verdicts.total() else f"{own.repeated:,}"
            notes.append(
                f"{part} of the tests of {own.campaign.folder} are in an earlier campaign, and count once."
            )
    for name, items in merged.conflicts.items():
        places = " and ".join(_folders(merged, item) for item in items)
        notes.append(f"{name} is not merged: its buckets or its target differ between {places}.")
    manifests = [own.campaign.manifest for own in merged.members]
    for scenario in dict.fromkeys(own.scenario for own in manifests):
        alike = [own for own in manifests if own.scenario == scenario]
        if len({own.fingerprint.scenario for own in alike}) > 1:
            notes.append(
                f"The text of {scenario} differs between campaigns; items with equal buckets are merged."
            )
        if len({own.fingerprint.driver for own in alike if own.method != "mining"}) > 1:
            notes.append(f"Several drivers ran {scenario}, so its coverage is not that of any one of them.")
    notes += [
        f"{own.campaign.folder}: {warning}"
        for own in merged.members
        if (warning := own.campaign.manifest.repetition.warning)
    ]
    if any(own.method in overview.STEERED for own in manifests):
        notes.append(wording.STEERED.replace("These", "Some"))
    return tuple(notes)


def _folders(merged: Merged, item: MergedItem) -> str:
    return ", ".join(str(merged.members[place].campaign.folder) for place in item.members)


def _link(member: Member, folder: Path) -> str | None:
    page = member.campaign.folder / REPORT
    return (
        f"./{quote(os.fsencode(os.path.relpath(page.resolve(), folder.resolve())))}"
        if page.exists()
        else None
    )


def _item(merged: Merged, item: MergedItem) -> dict[str, Any]:
    data = item_data(item.whole)
    if sum(own.goal.name == item.goal.name for own in merged.items) > 1:
        data["notes"] += f"\nNot merged with other buckets: only {_folders(merged, item)}"
    if len(merged.members) > 1 and len({own.campaign.manifest.ground for own in merged.members}) > 1:
        data["platforms"] = {name: own.hits.ravel().tolist() for name, own in item.platforms.items()}
        data["alone"] = {name: wording.share(own.grade) for name, own in item.platforms.items()}
    return data


def _kpis(merged: Merged) -> list[tuple[str, str, list[str]]]:
    rows = []
    for name, platforms in merged.kpis.items():
        for place, (platform, found) in enumerate(own for own in platforms.items() if own[1].overall.tests):
            figures, unit = found.overall, found.kpi.unit
            spread = (figures.min, *map(figures.quantiles.get, _LEVELS), figures.max)
            texts = [
                count(figures.tests),
                count(figures.undefined),
                *(wording.in_unit(own, unit) for own in spread),
            ]
            rows.append(("" if place else wording.titled(name, unit.name), platform, texts))
    return rows
