"""An estimate of risk in words, for the terminal and the page alike."""

from roadtest.methods.risk.findings import Findings
from roadtest.methods.risk.profile import Profile
from roadtest.methods.risk.uncertainty import Figure
from roadtest.report.wording import count, quantity

SEVERITIES = {"crash": "any crash", "serious": "serious injury or death", "fatal": "death"}
_METHODS = {
    "plain": "plain Monte Carlo",
    "subset": "subset simulation",
    "importance": "importance sampling",
    "proof": "plain Monte Carlo beside a proof",
}
_MOST_NAMED = 8
_LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


def number(value: float) -> str:
    if 1000 <= value < 1e9:
        return f"{float(f'{value:.3g}'):,.0f}"
    return f"{value:.3g}" if value >= 1e-3 or not value else f"{value:.2e}".replace("e-0", "e-")


def odds(probability: float) -> str:
    """As one in so many, for a reader who does not think in exponents."""
    if not 1e-15 < probability < 0.5:
        return ""
    tests = float(f"{1 / probability:.2g}")
    size, name = next((own for own in _LARGE if tests >= own[0]), (1, ""))
    return f"1 in {tests / size:,g} {name}".rstrip()


def figure(own: Figure) -> str:
    if not own.high:
        return "0"
    if not own.low:
        return f"at most {number(own.high)}"
    return f"{number(own.value)} ({number(own.low)} to {number(own.high)})"


def basis(own: Findings) -> str:
    return (
        f"{count(own.simulations, 'simulation')} by {_METHODS[own.method]}, of which {own.failures:,} failed"
    )


def warnings(own: Findings) -> list[str]:
    """What a reader must know before relying on the figure."""
    lines = [own.repetition.warning] if own.repetition.warning else []
    if not own.probability.high:
        lines.append("The proof covers every feasible test of this exposure.")
    elif not own.probability.low:
        seen = "Too few failures were seen to weigh" if own.failures else "No failure was seen"
        proved = own.proof and own.probability.high * (1 - own.outside) >= 0.999 * own.proof.unproved
        source = "the proof" if proved else "the tests that were drawn at random"
        lines.append(f"{seen}: this is an upper bound, from {source}.")
    elif not own.converged:
        lines.append("The estimate has NOT converged, and its interval may be too narrow. Raise --budget.")
    if own.fitted_to and own.probability.low:
        few = ", which only illustrate the method" * (own.fitted_to < 100)
        lines.append(
            f"The exposure was fitted to {count(own.fitted_to, 'event')}{few}. "
            "The interval includes the error of "
            f"that fit, but not of its family of distributions; without it, it is {figure(own.sampling)}."
        )
    return lines


def accounting(own: Findings) -> list[str]:
    """What the probability leaves out."""
    beyond = ", ".join(f"{name} {number(share)}" for name, share in own.beyond.items() if share)
    lines = [
        f"{number(own.outside)} of the exposure is no feasible test"
        + f" (beyond its range: {beyond})" * bool(beyond)
        + ".",
        f"{own.not_reached:,} tests did not happen and {own.errors:,} ended in an error. "
        "They count as no failure, "
        f"and have the probability {number(own.unjudged)}."
        if own.not_reached or own.errors
        else "Every test had a verdict.",
        f"With all of these counted as failures, the probability is at most {number(own.high_overall)}.",
    ]
    if own.proof:
        lines.append(
            f"At most {number(own.proof.unproved)} of the exposure lies in cells that are not proved, "
            "which is "
            f"a hard bound on failure. The proof spared {count(own.proof.skipped, 'simulation')}."
        )
    if own.generated:
        more = f" and {len(own.generated) - _MOST_NAMED} more" * (len(own.generated) > _MOST_NAMED)
        lines.append(
            f"Not in the exposure, and left to the generator: {', '.join(own.generated[:_MOST_NAMED])}{more}."
        )
    return lines


def collisions(own: Findings) -> str:
    spans = [
        f"{name} {quantity(middle, 'm/s')} ({quantity(low, 'm/s')} to {quantity(high, 'm/s')})"
        for name, values in (("impact speed", own.impact_speed), ("delta-v", own.delta_v))
        for low, middle, high in [values] * bool(values)
    ]
    return f"The median collision, with the middle 80%: {', '.join(spans)}." if spans else ""


def rates(profile: Profile) -> list[tuple[str, dict[str, Figure]]]:
    spans = (("per hour", profile.per_hour), ("per million km", profile.per_million_km))
    return [(name, own) for name, own in spans if own]


def distance(profile: Profile) -> str:
    if profile.equivalent_km is None:
        return ""
    return (
        f"Road driving would need {number(profile.equivalent_km)} km without such a crash to show the same "
        "bound."
    )
