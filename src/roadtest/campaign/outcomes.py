"""Reading how tests went from the columns of the runs table."""

from collections.abc import Iterable

import numpy as np

from roadtest.campaign.columns import ERROR, FAILED, NOT_REACHED, PASSED, VIOLATED
from roadtest.core.arrays import Columns, Mask

GRAVITY = np.argsort((PASSED, NOT_REACHED, ERROR, FAILED))
"""Of each verdict."""


def judged(values: Columns) -> Mask:
    """The tests that passed or failed."""
    return np.isin(values["verdict"], (PASSED, FAILED))


def requirements_in(columns: Iterable[str]) -> list[str]:
    return [name.removeprefix(VIOLATED) for name in columns if name.startswith(VIOLATED)]
