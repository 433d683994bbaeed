"""`compare`: two drivers, versions or platforms, with statistical tests."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from roadtest.api import defaults
from roadtest.api.options import PathLike
from roadtest.api.reporting import page_path
from roadtest.campaign.campaign import Campaign, as_campaign
from roadtest.campaign.store import REPORT
from roadtest.core.display import Glance, Shown, plain_values
from roadtest.core.files import write_whole
from roadtest.methods.comparison import Comparison, compare_campaigns
from roadtest.methods.differences import Difference
from roadtest.methods.novelty import Novelty
from roadtest.report.comparison import comparison_page

_CHANGES = ("fixed", "newly_failing", "unsettled", "flaky")


@dataclass(frozen=True, slots=True)
class CompareResult(Shown):
    significant: bool | None
    """Whether anything differs by more than chance; None if a campaign's steering rules out a test."""
    paired: bool
    """Whether the campaigns hold the same tests. If not, the next five are None."""
    fixed: tuple[int, ...] | None
    newly_failing: tuple[int, ...] | None
    unsettled: tuple[int, ...] | None
    """Tests that had a verdict, and now end in an error or are not reached."""
    flaky: tuple[int, ...] | None
    """Tests whose repeats have several verdicts, and have not changed beyond chance."""
    unchanged: int | None
    differences: tuple[Difference, ...]
    correlation: float | None
    """Of the hits across a `cover` item's buckets: the mean over the items."""
    novel: tuple[Novelty, ...]
    """What the real campaign, or else the second, shows that the other never produced."""
    report: Path
    comparison: Comparison = field(repr=False, compare=False)

    @property
    def exit_status(self) -> int:
        found = self.comparison
        if found.regressed:
            return defaults.FELL_SHORT
        return defaults.NO_VERDICT if found.doubts else defaults.OK

    def to_json(self) -> dict[str, Any]:
        found, tests = self.comparison, {name: getattr(self, name) for name in _CHANGES}
        return {
            "significant": self.significant,
            "regressed": found.regressed,
            "doubts": found.doubts,
            "paired": self.paired,
            **{name: len(own) if self.paired else None for name, own in tests.items()},
            "unchanged": self.unchanged,
            "tests": tests if self.paired else None,
            "differences": [asdict(own) | {"significant": own.significant} for own in self.differences],
            "correlation": self.correlation,
            "items": {
                own.first.goal.name: {
                    "first": own.first.hits.ravel().tolist(),
                    "second": own.second.hits.ravel().tolist(),
                    "correlation": own.correlation,
                }
                for own in found.items
            },
            "novel": [asdict(own) for own in self.novel],
            "notes": list(found.notes),
            "report": str(self.report),
        }

    def glance(self) -> Glance:
        from roadtest.report import contrasts

        found = self.comparison
        rows = [(own.title, own.first, own.second, own.effect, own.p) for own in contrasts.contrasts(found)]
        table = [("", "first", "second", "effect", "corrected p"), *rows]
        return Glance(plain_values(self.to_json()), [table], *contrasts.conclusion(found))


def compare(
    first: Campaign | PathLike, second: Campaign | PathLike, *, out: PathLike | None = None
) -> CompareResult:
    """Compare two campaigns: test by test if they hold the same tests, and else as two samples.

    `out` is an .html file, or a folder for `report.html`; by default a new folder.
    """
    found = compare_campaigns(as_campaign(first), as_campaign(second))
    path, changes = page_path(out, "compare", REPORT), found.changes
    write_whole(path, comparison_page(found).encode())
    fixed, newly_failing, unsettled, flaky = (
        tuple(getattr(changes, name).tolist()) if changes else None for name in _CHANGES
    )
    return CompareResult(
        found.significant,
        changes is not None,
        fixed,
        newly_failing,
        unsettled,
        flaky,
        changes.unchanged if changes else None,
        found.differences,
        found.correlation,
        found.novelties,
        path,
        found,
    )
