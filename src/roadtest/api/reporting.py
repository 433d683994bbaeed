"""`report`: one page over any campaigns."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from roadtest.api import defaults
from roadtest.api.options import PathLike, folder_for
from roadtest.campaign.campaign import Campaign, as_campaign
from roadtest.campaign.store import MANIFEST, REPORT, RISK
from roadtest.core.display import Glance, Shown, plain_values, tabled
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.methods.merging import Merged, MergedItem, PlatformShare, merge
from roadtest.report.merged import merged_page, notes_on
from roadtest.report.page import campaign_page


@dataclass(frozen=True, slots=True)
class ReportResult(Shown):
    tests: int
    """Each counts once, however many of the campaigns hold it."""
    coverage: float | None
    """The mean grade of the merged `cover` items; None if there are none."""
    platforms: dict[str, PlatformShare]
    notes: tuple[str, ...]
    """What was counted once, kept apart, or merged although it differs."""
    report: Path
    merged: Merged = field(repr=False, compare=False)

    @property
    def exit_status(self) -> int:
        statuses = {own.status for own in self.merged.members}
        if defaults.FELL_SHORT in statuses:
            return defaults.FELL_SHORT
        return max(statuses) if self.tests else defaults.NO_VERDICT

    def to_json(self) -> dict[str, Any]:
        merged = self.merged
        return {
            "tests": self.tests,
            **{name: merged.verdicts[name] for name in ("passed", "failed", "not_reached")},
            "errors": merged.verdicts["error"],
            "coverage": self.coverage,
            "platforms": {name: asdict(own) for name, own in self.platforms.items()},
            "campaigns": [
                {"folder": str(own.campaign.folder), "tests": own.verdicts.total(), "repeated": own.repeated}
                for own in merged.members
            ],
            "items": [_item(own) for own in merged.graded],
            "conflicts": list(merged.conflicts),
            "notes": list(self.notes),
            "report": str(self.report),
        }

    def glance(self) -> Glance:
        from roadtest.report.merged import merged_headline

        facts = self.to_json()
        notes = [("notes",), *((own,) for own in self.notes)]
        return merged_headline(self.merged).over(plain_values(facts), tabled(facts["campaigns"]), notes)


def _item(item: MergedItem) -> dict[str, Any]:
    whole = item.whole
    return {
        "name": item.goal.name,
        "campaigns": item.members,
        "grade": whole.grade,
        "buckets": whole.hits.size,
        "holes": whole.holes,
        "unreachable": whole.unreachable,
        "hits": whole.hits.ravel().tolist(),
        "platforms": {name: own.hits.ravel().tolist() for name, own in item.platforms.items()},
    }


def report(*campaigns: Campaign | PathLike, out: PathLike | None = None) -> ReportResult:
    """Write one page over these campaigns, with their coverage merged by item.

    `out` is an .html file, or a folder for `report.html`. Without it, the page of a single campaign is
    written anew in its folder, and that of several goes to a new folder.
    """
    if not campaigns:
        raise InputError("no campaign was given", Location("report"), "Give one folder or more.")
    opened = list(map(as_campaign, campaigns))
    merged = merge(opened)
    if len(opened) == 1:
        path = page_path(out, "", REPORT, opened[0]) if out else opened[0].folder / REPORT
        page = _own_page(opened[0])
    else:
        path = page_path(out, "report", REPORT)
        page = merged_page(merged, path.parent)
    write_whole(path, page.encode())
    return ReportResult(
        merged.verdicts.total(), merged.coverage, merged.platforms, notes_on(merged), path, merged
    )


def _own_page(campaign: Campaign) -> str:
    if campaign.manifest.method != "risk":
        return campaign_page(campaign)
    from roadtest.methods.risk.study import read_study
    from roadtest.report.risk import risk_page

    return risk_page(campaign, read_study(campaign.folder / RISK))


def page_path(out: PathLike | None, command: str, name: str, own: Campaign | None = None) -> Path:
    """No campaign's report is overwritten, except by its `own`."""
    path = folder_for(out, command)
    path = path if path.suffix.lower() in (".html", ".htm") else path / name
    if (
        path.name == REPORT
        and (path.parent / MANIFEST).exists()
        and not (own and own.folder.samefile(path.parent))
    ):
        raise InputError("this is the report of a campaign", Location(str(path)), "Give another --out.")
    return path
