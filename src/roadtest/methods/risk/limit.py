"""Whether an estimate of risk keeps a limit."""

from dataclasses import replace

from roadtest.campaign.repetition import Repetition


def limit_status(
    limit: float, *, low: float, high_overall: float, converged: bool, failures: int, again: Repetition
) -> int:
    """As an exit status. A limit allows failures.

    No weight stands for one that came only on a repeat, so no bound includes it.
    """
    bounded = high_overall <= limit and (converged if failures else not again.failed)
    return replace(again, failed=()).status(low > limit, not bounded)
