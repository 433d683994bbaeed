"""A stored proof, once it is known to speak for a run's tests."""

from dataclasses import replace
from pathlib import Path

from roadtest.campaign.runner import Job
from roadtest.campaign.setup import Setup
from roadtest.core.errors import InputError, Location
from roadtest.language.requirements import rulebook
from roadtest.methods.proof.stored import Proof, read_proof
from roadtest.scenario.generation.algebra import names_in
from roadtest.scenario.generation.completion import drawn_ranges
from roadtest.scenario.generation.terrain import SITE
from roadtest.scenario.routes import CORRIDOR

_SAME = "Give `prove` the same options as `risk`, or leave out --proof."


def proof_for(job: Job, folder: Path) -> Proof:
    """Raises InputError unless its assumptions contain the job's."""
    proof, setup, place = read_proof(folder), job.setup, Location(str(folder))
    stated = proof.fingerprint
    own = setup.describe(setup.generator(), setup.rig(job.driver), 1, job.seed, "risk")[0].fingerprint
    if others := proof.differences(replace(own, settings=stated.settings, requirements=stated.requirements)):
        raise InputError(f"the proof was made with another {', '.join(others)}", place, _SAME)
    # Formulas are equal only to themselves, and a name may stand for another one.
    covered = rulebook(stated.requirements, setup.scenario, setup.situation.sensor_names)
    if missing := [
        name for name, each in setup.requirements.items() if repr(covered.get(name)) != repr(each)
    ]:
        raise InputError(f"the proof says nothing of the requirement '{missing[0]}'", place, _SAME)
    name = SITE if SITE in setup.generator().columns else CORRIDOR
    spot = proof.sheets[0].fixed.get(name, 0.0)
    pinned = any((each.name, each.low, each.high) == (name, spot, spot) for each in setup.scenario.settings)
    if not pinned and (name == SITE or len(setup.road.corridors.lanes) > 1):
        cause = "the proof holds at one place on the map, and these tests are not kept to it"
        raise InputError(cause, place, f"Add --set {name}={spot:.0f}.")
    if own.settings != stated.settings and not _narrows(
        setup, Setup(replace(setup.situation, settings=stated.settings)), name
    ):
        theirs = " ".join(f"--set '{each}'" for each in stated.settings) or "no --set"
        raise InputError(
            f"the proof was made with {theirs}, which may not hold all of these tests", place, _SAME
        )
    return proof


def _narrows(own: Setup, wider: Setup, place: str) -> bool:
    """Whether the two differ only in the ranges of declared parameters, and no range has grown."""
    settings = [
        {
            (each.name, each.low, each.high, each.member)
            for each in setup.scenario.settings
            if each.name != place
        }
        for setup in (own, wider)
    ]
    ours, theirs = (
        [(each.condition, each.guard) for each in setup.scenario.constraints] for setup in (own, wider)
    )
    changed = [names_in(each[0]) for each in ours + theirs if each not in ours or each not in theirs]
    ranges, limits = drawn_ranges(own.generator()), drawn_ranges(wider.generator())
    shared = ranges.keys() & limits.keys()
    declared = shared & {each.name for each in wider.scenario.parameters}
    return (
        settings[0] == settings[1]
        and own.scenario.actors == wider.scenario.actors
        and own.generator().columns.keys() == wider.generator().columns.keys()
        and all(len(names) == 1 and names[0] in declared for names in changed)
        and all(limits[name][0] - 1e-9 <= ranges[name][0] for name in shared)
        and all(ranges[name][1] <= limits[name][1] + 1e-9 for name in shared)
    )
