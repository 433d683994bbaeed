"""The top of the report: what the tests came to, and what was run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from roadtest.campaign.campaign import Campaign
from roadtest.campaign.columns import VERDICTS
from roadtest.campaign.ledger import Log
from roadtest.campaign.manifest import Manifest
from roadtest.campaign.summary import Summary
from roadtest.core.display import Glance, Table
from roadtest.report.wording import count, quantity, verdict

NEAR_MISSES = "near-misses.csv"
_LOGS_NAMED, _REASONS_NAMED = 2, 8
_VEHICLE_UNITS = {
    **dict.fromkeys(("length", "width", "wheelbase"), "m"),
    **dict.fromkeys(("max_acceleration", "max_braking"), "m/s^2"),
    "max_speed": "m/s",
    "max_steering": "rad",
    "lag": "s",
}

STEERED = {
    "falsification": "A search chose these tests to make the driver fail",
    "closure": "These tests were steered into coverage holes",
    "proof": "These tests were tried for a proof, whose answer is in proof.html",
    "triage": "These tests were chosen to shrink failures",
    "retest": "These tests showed a hazard in an earlier assessment",
    "risk": "An estimator drew these tests toward failures",
}


@dataclass(frozen=True, slots=True)
class Headline:
    tone: str
    """The verdict whose colour it takes."""
    word: str
    text: str

    def over(self, facts: Mapping[str, object], *tables: Table) -> Glance:
        return Glance(facts, tables, self.tone, self.word, self.text)


@dataclass(frozen=True, slots=True)
class VerdictShare:
    name: str
    tests: int
    share: float


def headline(summary: Summary, planned: int, max_not_reached: float, required: bool = False) -> Headline:
    """Only a finished campaign without failures or errors, enough of which happened, has passed."""
    passed, failed, not_reached, errors = (summary.verdicts[name] for name in VERDICTS)
    tests, missing = count(summary.tests, "test"), planned - summary.tests
    or_open = ", or a requirement was still open" * required
    doubts = [
        sentence
        for number, sentence in (
            (errors, f"{count(errors, 'test')} ended in an error."),
            (not_reached, f"In {count(not_reached, 'other test')} the scenario did not happen{or_open}."),
            (missing, f"The campaign is unfinished, with {count(missing, 'test')} still to run."),
        )
        if number
    ]
    if failed:
        return Headline("failed", "Failed", " ".join([f"{failed:,} of {tests} failed.", *doubts]))
    text = " ".join([f"{passed:,} of {tests} passed.", *doubts])
    if missing or summary.undecided(max_not_reached):
        return Headline("error" if errors else "not_reached", "No verdict", text)
    return Headline("passed", "Passed", text if doubts else f"{text} The scenario happened in every one.")


def campaign_headline(campaign: Campaign) -> Headline:
    """A test that failed only when it ran again has failed all the same."""
    manifest, repetition = campaign.manifest, campaign.manifest.repetition
    if campaign.ledger:
        return _mined_headline(campaign.summary, manifest.max_not_reached)
    found = headline(
        campaign.summary, manifest.tests, manifest.max_not_reached, bool(manifest.fingerprint.requirements)
    )
    if (repeats := manifest.fingerprint.repeats) > 1:
        distinct = count(manifest.tests // repeats, "test")
        found = replace(
            found, text=f"{distinct} ran {repeats:,} times each. {found.text.replace(' test', ' run')}"
        )
    if repetition.mishaps and not repetition.failed and found.tone == "passed":
        return Headline("error", "No verdict", f"{found.text} {repetition.warning}")
    if repetition.failed and found.tone != "failed":
        return Headline(
            "failed", "Flaky", f"{count(len(repetition.failed), 'test')} failed on running again."
        )
    return (
        replace(found, word=f"{found.word}, but may not repeat")
        if repetition.diverged and found.tone == "passed"
        else found
    )


def chief_reason(campaign: Campaign) -> str:
    """The commonest reason for the gravest verdict; nothing if the campaign has passed."""
    reasons = campaign.summary.reasons
    if not reasons or campaign_headline(campaign).tone == "passed":
        return ""
    first, noun = reasons[0], "occurrence" if campaign.ledger else "test"
    others = sum(own.verdict == first.verdict for own in reasons[1:])
    return f"{'Most often, in' if others else 'In'} {count(first.count, noun)}: {first.text}"


def _mined_headline(summary: Summary, max_not_reached: float) -> Headline:
    """Finding nothing is no pass."""
    found, failed = count(summary.tests, "occurrence"), summary.verdicts["failed"]
    still_open = summary.tests - failed - summary.verdicts["passed"]
    doubt = f" In {still_open:,} the log does not decide." * bool(still_open)
    if not summary.tests:
        return Headline("none", "Not found", "The scenario did not happen in these logs.")
    if failed:
        return Headline("failed", "Failed", f"{failed:,} of {found} broke a requirement.{doubt}")
    text = f"{summary.verdicts['passed']:,} of {found} met every requirement.{doubt}"
    return Headline(
        *(("not_reached", "No verdict") if summary.undecided(max_not_reached) else ("passed", "Passed")), text
    )


def near_misses(campaign: Campaign) -> list[tuple[str, int]]:
    """Of a mined campaign: the relations that alone kept the scenario from happening, the commonest first."""
    import polars as pl

    try:
        reasons = pl.read_csv((campaign.folder / NEAR_MISSES).read_bytes(), infer_schema=False)["reason"]
    except (OSError, pl.exceptions.PolarsError):
        return []
    return Counter(reasons).most_common(_REASONS_NAMED)


def verdict_shares(verdicts: Counter[str]) -> list[VerdictShare]:
    return [
        VerdictShare(name, verdicts[name], verdicts[name] / max(verdicts.total(), 1)) for name in VERDICTS
    ]


def conditions(campaign: Campaign) -> dict[str, str]:
    manifest, own = campaign.manifest, campaign.manifest.fingerprint
    return {
        "Scenario": f"{manifest.scenario}, in {manifest.scenario_file.rpartition('/')[2]}",
        **(_recorded(manifest, campaign.ledger.logs) if campaign.ledger else simulated(manifest)),
        "Map": manifest.map,
        "--set": "\n".join(own.settings) or "none",
        "--require": "\n".join(each.text.strip() for each in own.requirements) or "none",
        "Step": f"{own.dt:g} s, with {own.aftermath:g} s of aftermath",
        "Roadtest": own.roadtest,
    }


def _recorded(manifest: Manifest, logs: Sequence[Log]) -> dict[str, str]:
    names = [Path(log.source).name for log in logs[:_LOGS_NAMED]]
    more = f" and {len(logs) - _LOGS_NAMED:,} more" * (len(logs) > _LOGS_NAMED)
    recorded, hours = (
        sum(getattr(log, name) for log in logs) / 3600 for name in ("seconds", "driven_seconds")
    )
    kilometres = sum(log.metres for log in logs) / 1000
    rates = [
        f"{quantity(manifest.tests / own)} per {unit}"
        for own, unit in ((hours, "hour"), (kilometres, "km"))
        if own
    ]
    return {
        "Platform": verdict(manifest.platform),
        "Logs": f"{', '.join(names)}{more}: {quantity(recorded * 60, 'min')}",
        "Driven": f"{quantity(hours, 'h')} and {quantity(kilometres, 'km')}, by all who may be the ego",
        "Occurs": ", ".join(rates) or "undefined",
    }


def simulated(manifest: Manifest) -> dict[str, str]:
    own = manifest.fingerprint
    parameters = [f"{name} = {value!r}" for name, value in manifest.driver_parameters.items()]
    settings = [
        f"{name} = {value}" for name, value in manifest.simulator_settings.items() if value is not None
    ]
    vehicle = [
        f"{name} {quantity(value, _VEHICLE_UNITS.get(name, ''))}"
        for name, value in asdict(own.vehicle).items()
        if value is not None
    ]
    return {
        "Driver": f"{manifest.driver_label}, with {', '.join(parameters) or 'no parameters given'}",
        "Ego": manifest.ego or "none: every actor follows the scenario",
        "Vehicle": f"{', '.join(vehicle)}, the rest by scenario and category",
        **({"Sensor": Path(manifest.sensor).name} if manifest.sensor else {}),
        **({"Simulator": ", ".join([manifest.ground, *settings])} if own.simulator else {}),
        "Seed": str(own.seed),
    }
