"""The runs table in pieces, so that reading it takes no more memory for a million tests than for a few."""

from collections.abc import Iterable, Iterator

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.store import read_runs
from roadtest.core.arrays import Columns, Mask

OCCURRENCE = ("happened", "cut_short")
_ROWS = 32_768


def chunks(campaign: Campaign, names: Iterable[str]) -> Iterator[Columns]:
    """These columns, and `test`. Tests come roughly, not strictly, in order."""
    import polars as pl

    wanted = {"test", *names}
    columns = [column for column in campaign.manifest.columns if column.name in wanted]
    parts, frames, rows = campaign.store.run_parts(), [], 0
    for part in parts:
        frames.append(read_runs(part, columns))
        rows += len(frames[-1])
        if rows >= _ROWS or (rows and part == parts[-1]):
            yield named.from_frame(columns, pl.concat(frames))
            frames, rows = [], 0


def occurred(values: Columns) -> Mask:
    """The tests that coverage counts."""
    mask: Mask = (values["happened"] == 1) | (values["cut_short"] == 1)
    return mask
