"""A stress test's findings in words, for the terminal and the page alike."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roadtest.perception.stressing.results import Curve, Search, StressResult

_REPORTED = {
    "hidden": "hidden objects still reported",
    "inserted": "inserted objects found",
    "phantom": "phantoms believed",
}


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def recovery(curve: "Curve") -> str:
    if curve.recovery is None:
        return "-"
    return f"{curve.recovery.seconds:.2g} s" if curve.recovery.recovered else "never"


def remark(curve: "Curve") -> str:
    if not curve.reached:
        return "changes nothing that the perceiver reads"
    shares = [
        f"{own[-1]:.0%} of {_REPORTED[role]}" for role, own in curve.reported.items() if own[-1] is not None
    ]
    failed = sum(own.frames for own in curve.errors)
    return "; ".join([*shares, *[f"FAILED on {failed:,} frame{'s' * (failed > 1)}"] * bool(failed)])


def weakest(result: "StressResult") -> str:
    harmful = sorted((own.rr, own.name) for own in result.faults if own.rr is not None and own.rr < 1)
    kept = ", ".join(f"{name} ({rr:.0%})" for rr, name in harmful[:3])
    return f"It keeps the least of its score under {kept}." * bool(harmful)


def failures(result: "StressResult") -> list[str]:
    lines = [
        f"{own.name} at severity {own.errors[0].severity:.2g}, at {own.errors[0].time:.2f} s: "
        f"{own.errors[0].message}"
        for own in result.faults
        if own.errors
    ]
    if own := result.clean_errors:
        lines.insert(0, f"{own.frames:,} clean frames, the first at {own.time:.2f} s: {own.message}")
    return lines + (
        [f"the search: {result.search.message}"] if result.search and result.search.errors else []
    )


def findings(result: "StressResult") -> dict[str, str]:
    """By their titles."""
    lost = ", ".join(f"{name} {number(score)}" for name, score in result.without.items())
    found = {
        "Depends on": f"{', '.join(result.depends_on) or 'no single sensor'}. The score without each: {lost}."
    }
    if result.prediction:
        found["Forecasts"] = (
            "; ".join(
                f"{own.horizon:g} s ahead {number(own.score)} (standing still {number(own.standing)})"
                for own in result.prediction
            )
            + "."
        )
    if own := result.hidden:
        found["Hidden objects"] = (
            f"{own.found:,} of {own.objects:,} are reported while no return comes from them."
        )
    if rare := result.held_out:
        found["Rare classes"] = (
            f"recall {number(rare.rare.recall)} of {rare.rare.objects:,} objects "
            f"({', '.join(rare.classes)}), "
            f"and {number(rare.others.recall)} of the others."
        )
    if result.search:
        found["Attack search"] = _search(result.search)
    if result.not_applicable:
        found["Not tested"] = (
            "; ".join(f"{name}, since {why}" for name, why in result.not_applicable.items()) + "."
        )
    return found


def _search(search: "Search") -> str:
    least = [own.severity for own in search.attacks if own.severity is not None]
    bound, queries = min(least, default=1.0), sum(own.queries for own in search.attacks)
    changes = [f"points moved by {search.metres * bound:.2g} m"] if search.metres else []
    changes += [f"pixels changed by {int(search.levels * bound)} of 255"] if search.levels else []
    how = f", the first with {' and '.join(changes)}." if least else ". A longer search may find more."
    return f"{len(least)} of {len(search.attacks)} objects vanished in {queries:,} queries{how}"
