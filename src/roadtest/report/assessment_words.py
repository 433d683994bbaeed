"""What an assessment's page says of its methods, its conditions and its assumptions."""

from typing import NamedTuple

from roadtest.assessment.checks import Check
from roadtest.assessment.evidence import Method
from roadtest.assessment.hazards import Hazard, Standing
from roadtest.assessment.outcome import GoalResult
from roadtest.assessment.plan import STAGES
from roadtest.assessment.result import Assessment
from roadtest.campaign.manifest import Manifest
from roadtest.report.overview import conditions as campaign_conditions
from roadtest.report.wording import count

METHODS: dict[Method, str] = {
    "random": "Random tests",
    "closure": "Tests aimed at coverage holes",
    "search": "Search for failures",
    "retest": "Earlier hazards, driven again",
    "flaky": "Repeats",
    "proof": "Proof",
    "risk": "Estimate of risk",
    "mining": "Recorded drives",
    "evaluation": "Perception against labels",
    "stress": "Perception under faults",
}


class Label(NamedTuple):
    words: str
    tone: str


STANDINGS: dict[Standing, Label] = {
    "new": Label("unknown until now", "failed"),
    "returned": Label("back after a fix", "failed"),
    "known": Label("known", "not_reached"),
    "unconfirmed": Label("not seen, fix unconfirmed", "error"),
    "fixed": Label("fix confirmed", "passed"),
}


def ranked(result: Assessment) -> list[Hazard]:
    """What needs attention first."""
    excused, order = result.excused, list(STANDINGS)
    return sorted(result.hazards, key=lambda own: (own.id in excused, order.index(own.status), -own.tests))


def what_happens(hazard: Hazard) -> str:
    return hazard.title + " (the regulation's models collide too)" * hazard.unavoidable


def where_it_fails(result: Assessment, goal: GoalResult, check: Check) -> str:
    """The main region of the goal's commonest hazard, if the check is about failures."""
    if check.name not in ("failures", "failure_rate") or check.status == "met":
        return ""
    regions = [region for hazard, _ in result.hazards_of(goal)[:1] for region in hazard.where]
    # The counts follow a colon. A sentence without them says that no region was found.
    return next((f"{region.partition(': ')[0]}." for region in regions if ": " in region), "")


def conditions(result: Assessment) -> dict[str, str]:
    domain = {name.replace("_", " ").capitalize(): words for name, words in result.plan.domain.words.items()}
    reused = sum(own.reused for own in result.evidence)
    return {
        "Driver": result.driver,
        "Plan": f"{result.plan.title} ({result.plan.file.path.name})",
        **(domain or {"Domain": "none is declared"}),
        "Evidence": f"{count(len(result.evidence), 'piece')}, {reused:,} of them reused",
        "Assessment": f"number {result.number}, on {result.date[:10]} at {result.date[11:16]} UTC",
    }


def assumptions(result: Assessment) -> list[str]:
    """The plan's own, and then those that follow from how its evidence was made."""
    simulated = [own.campaign for own in result.evidence if own.campaign and not own.campaign.ledger]
    manifests, found = [own.manifest for own in simulated], list(result.plan.assumptions)
    if absent := [STAGES[stage].lower() for stage, (_, goals) in result.stages.items() if not goals]:
        found.append(
            f"The plan has no goal for {' or for '.join(absent)}, so the verdict says nothing of that."
        )
    if any(own.method in ("mining", "evaluation", "stress") for own in result.evidence):
        found.append(
            "Logs and perception are taken to be of this driver's system. Roadtest cannot check that."
        )
    for own in simulated[:1]:
        found.append(f"The vehicle: {campaign_conditions(own)['Vehicle']}.")
    found += dict.fromkeys(sentence for own in manifests for sentence in _of_model(own))
    if "rain" in result.plan.domain.ranges or "snow" in result.plan.domain.ranges:
        found.append("Rain and snow lower the grip by curves that are assumed, not measured.")
    if any(own.terms.avoidable_only for own in result.plan.leaves()):
        found.append(
            "A collision is unavoidable if each of three models collides in the same test: UN R157's careful "
            "driver, its fuzzy safety model, and RSS. They only brake, and follow second-hand sources."
        )
    if manifests:
        found.append("The generator favours hard cases, so a share of failed tests is no rate on real roads.")
    for evidence in result.evidence:
        if evidence.method == "proof":
            own = evidence.result["assumptions"]
            found.append(f"The proof on {evidence.label}: {own['claim']} {own['between_steps']}")
        if evidence.method == "risk" and (drawn := evidence.result["scenarios"][0]["generated"]):
            found.append(f"The risk's exposure leaves these to the generator: {', '.join(drawn)}.")
    return list(dict.fromkeys(found))


def _of_model(manifest: Manifest) -> list[str]:
    own = manifest.fingerprint
    engine = manifest.simulator if own.simulator else "a bicycle model in a plane"
    return [
        f"Vehicles are moved by {engine}, in steps of {own.dt:g} s.",
        f"Goals with the sensors {manifest.sensor.rpartition('/')[2]} rest on that file's model of "
        "their errors."
        if manifest.sensor
        else "Goals without sensors give the driver perfect perception, up to 200 m or the visibility. "
        "The time of day changes nothing for them.",
    ]
