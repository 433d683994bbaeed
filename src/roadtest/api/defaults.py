"""Defaults that the Python functions and the command line share."""

from roadtest.core.defaults import AFTERMATH as AFTERMATH
from roadtest.core.defaults import DT as DT
from roadtest.core.statuses import BAD_INPUT as BAD_INPUT
from roadtest.core.statuses import FELL_SHORT as FELL_SHORT
from roadtest.core.statuses import NO_VERDICT as NO_VERDICT
from roadtest.core.statuses import OK as OK

TESTS = 1000
BUDGET, TRIAGE_BUDGET = 2000, 3000
REPEATED_TESTS, REPEATS = 100, 10
DRIVER = "acc"

MAX_NOT_REACHED = 0.5
DRIVER_TIMEOUT = 10.0
OUT = "roadtest-out"

LOG_DT = 0.1
"""The step at which recorded drives are mined."""

RISK_BUDGET, PRECISION = 20_000, 0.1
"""Half of a probability's 95% interval, as a share of it."""
