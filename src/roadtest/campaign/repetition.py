"""What came of running some of a campaign's tests again."""

from dataclasses import dataclass

from roadtest.core.statuses import FELL_SHORT, NO_VERDICT, OK

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Repetition:
    tests: int = 0
    diverged: tuple[int, ...] = ()
    """Those that gave another trace. Their first result stands."""
    failed: tuple[int, ...] = ()
    """Those that failed only the second time."""
    mishaps: int = 0
    """How often the driver raised or crashed in a group of tests, and then not when they were tried again."""

    def plus(self, other: "Repetition") -> "Repetition":
        return Repetition(
            self.tests + other.tests,
            tuple(sorted({*self.diverged, *other.diverged})),
            tuple(sorted({*self.failed, *other.failed})),
            self.mishaps + other.mishaps,
        )

    def status(self, failed: object, undecided: object) -> int:
        """The exit status of a command that otherwise found this.

        A test that failed only when it ran again has failed, and an error that did not recur is still one.
        """
        if failed or self.failed:
            return FELL_SHORT
        return NO_VERDICT if undecided or self.mishaps else OK

    @property
    def words(self) -> str:
        """Empty if nothing ran again."""
        if self.warning:
            return f"{self.warning} `roadtest flaky` finds where and why."
        return f"A sample of {self.tests:,} ran again, and gave the same traces." * bool(self.tests)

    @property
    def warning(self) -> str:
        """Empty if nothing diverged."""
        if not self.diverged:
            return self._mishaps.lstrip()
        named = ", ".join(map(str, self.failed[:_MOST_NAMED])) + ", ..." * (len(self.failed) > _MOST_NAMED)
        return (
            f"These results may not repeat: of {self.tests:,} that ran again, "
            f"{len(self.diverged):,} went otherwise"
            + f", and {len(self.failed):,} failed only then (test {named})" * bool(self.failed)
            + "."
            + self._mishaps
        )

    @property
    def _mishaps(self) -> str:
        times = "once" if self.mishaps == 1 else f"{self.mishaps:,} times"
        return f" The driver raised or crashed {times} in tests that also ran without an error." * bool(
            self.mishaps
        )
