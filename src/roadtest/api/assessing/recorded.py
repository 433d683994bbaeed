"""Evidence from files that a goal names: recorded drives, a perception's output, a percept sequence."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadtest.api.assessing.terms import code_beside, scenario_options, sources_of, words_of
from roadtest.assessment.digests import content_digest, digest_of
from roadtest.assessment.evidence import Evidence, Method, tallied
from roadtest.assessment.plan import PlanFile, PlanGoal
from roadtest.assessment.reads import Reads
from roadtest.assessment.shelf import Shelves, finish, finished
from roadtest.campaign.campaign import open_campaign
from roadtest.core.errors import InputError, Location
from roadtest.library import find_scenario
from roadtest.simulation.drivers.identity import sources_of as sources_of_code

_COMMANDS: dict[Method, str] = {
    "mining": "mine",
    "evaluation": "perception evaluate",
    "stress": "perception stress",
}
_WORK = "result"


@dataclass(frozen=True, slots=True)
class Recorded:
    """A command to run on files."""

    method: Method
    sources: tuple[str, ...]
    arguments: dict[str, Any]
    files: list[Path]
    """Without one of these the goal has no evidence."""

    @property
    def missing(self) -> list[Path]:
        return [own for own in self.files if not own.exists() or (own.is_dir() and not any(own.iterdir()))]


def recorded_for(file: PlanFile, goal: PlanGoal, allow_external: bool) -> Recorded:
    terms = goal.terms

    def stated(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(terms, name))}

    def paths(*names: str) -> dict[str, Any]:
        return {name: file.file_or_name(value) for name, value in stated(*names).items()}

    if terms.source == "logs":
        logs = [file.beside(own) for own in terms.logs]
        arguments = (
            scenario_options(file, terms) | stated("platform", "column", "frame_rate", "topic") | paths("map")
        )
        sources = (*sources_of(file, terms), *map(str, logs))
        return Recorded("mining", sources, arguments | {"allow_external": allow_external}, logs)
    if terms.source == "output":
        lists = {name: file.beside(value) for name, value in stated("reference", "output").items()}
        arguments = lists | paths("oracle") | stated("column") | {"metric": terms.families}
        return Recorded("evaluation", (), arguments, list(lists.values()))
    sequence, perceiver = file.beside(terms.sequence or ""), code_beside(file, terms.perceiver or "")
    arguments = (
        {"perceiver": perceiver} | paths("oracle", "rig") | stated("fault", "severity", "scene", "frames")
    )
    return Recorded("stress", (str(sequence),), arguments, [sequence])


def evidence_from(own: Recorded, file: PlanFile, goal: PlanGoal, shelves: Shelves) -> Evidence:
    """No driver has a part in it, so it has a shelf of its own."""
    reads, inputs = Reads(shelves.out, file.path, everyones=True), _inputs(own)
    reads.cover(inputs)
    digest = digest_of(own.sources, own.arguments, [content_digest(path) for path in inputs])
    folder = shelves.shelf(f"{own.method} {own.files[0].name}", digest, reads).folder / _WORK
    reused = (result := finished(folder)) is not None
    if result is None:
        with reads.watching():
            made = _function(own.method)(*own.sources, **own.arguments, out=folder)
        result = finish(folder, made.to_json())
    command = words_of(_COMMANDS[own.method], own.sources, own.arguments)
    label = ", ".join(path.name for path in own.files)
    if own.method != "mining":
        return Evidence(own.method, label, folder, command, result, reused=reused)
    campaign = open_campaign(folder, allow_external=own.arguments["allow_external"])
    tally = tallied(campaign, goal.domain, None)
    if campaign.finished != result["matches"]:
        raise InputError(
            "this evidence has lost some of its tests", Location(str(folder)), "Delete the folder."
        )
    return Evidence(own.method, label, folder, command, result, reused=reused, campaign=campaign, tally=tally)


def _inputs(own: Recorded) -> list[Path]:
    """What it reads besides is noted as it runs."""
    named = [Path(own.arguments[name]) for name in ("map", "oracle", "rig") if name in own.arguments]
    perceiver = Path(own.arguments.get("perceiver", "").rpartition(":")[0])
    code = sources_of_code(perceiver) if perceiver.is_file() else []
    return [*own.files, *named, *code, *([find_scenario(own.sources[0])] if own.method == "mining" else [])]


def _function(method: Method) -> Callable[..., Any]:
    if method == "mining":
        from roadtest.api.mining import mine

        return mine
    if method == "stress":
        from roadtest.api.stressing import stress

        return stress
    from roadtest.api.perception import evaluate

    return evaluate
