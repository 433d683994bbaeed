"""`assess`: the whole driving test."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from roadtest.api import defaults, options
from roadtest.api.assessing.folder import refuse_to_overwrite, usual_folder, write_assessment
from roadtest.api.assessing.goals import Examination
from roadtest.api.assessing.needs import Planner
from roadtest.api.assessing.studies import Studies
from roadtest.api.assessing.terms import words_of
from roadtest.api.options import Assignments, PathLike, Simulating
from roadtest.assessment.areas import areas_of
from roadtest.assessment.candidate import Candidate, load_candidate
from roadtest.assessment.digests import digest_of, packages_digest
from roadtest.assessment.hazard_update import updated
from roadtest.assessment.hazards import HAZARDS, HazardList, read_hazards
from roadtest.assessment.plan import Plan
from roadtest.assessment.reading import read_plan
from roadtest.assessment.reads import Reads
from roadtest.assessment.result import Assessment
from roadtest.assessment.shelf import EVIDENCE, Shelves
from roadtest.campaign.campaign import DriverSource
from roadtest.campaign.setup import code_version
from roadtest.campaign.store import Store
from roadtest.core.files import writing
from roadtest.library.plans import find_plan


def assess(
    plan: PathLike,
    *,
    driver: DriverSource = defaults.DRIVER,
    driver_param: Assignments = None,
    vehicle: PathLike | None = None,
    sensor: PathLike | None = None,
    simulator: str | None = None,
    simulator_param: Assignments = None,
    seed: int = 0,
    workers: int | None = None,
    batch_size: int | None = None,
    ray: str | None = None,
    driver_timeout: float = defaults.DRIVER_TIMEOUT,
    allow_external: bool = False,
    fresh: bool = False,
    junit: PathLike | None = None,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Assessment:
    """Hold a driver against a plan, given as a file or a library name, and grant or refuse the licence.

    The arguments are the command's options. Evidence in `out` whose inputs have not changed is used again,
    unless `fresh` is set. Bad input raises InputError.
    """
    options.within("seed", seed, 0, 2**63 - 1, whole=True)
    read, junit_file = read_plan(find_plan(plan)), None if junit is None else Path(junit)
    folder = usual_folder(read.file.path, _short_name(driver)) if out is None else Path(out)
    refuse_to_overwrite(folder, junit_file)
    parameters = options.assignments(driver_param, "driver-param")
    system: Simulating = {
        "driver": driver,
        "driver_param": parameters,
        "vehicle": vehicle,
        "sensor": sensor,
        "simulator": simulator,
        "simulator_param": options.assignments(simulator_param, "simulator-param"),
        "allow_external": allow_external,
    }
    effort: Simulating = {
        "workers": workers,
        "batch_size": batch_size,
        "ray": ray,
        "driver_timeout": driver_timeout,
    }
    reads = Reads(folder, read.file.path)
    with reads.watching():
        candidate = load_candidate(driver, parameters, reads)
        stated = {**system, "driver": driver if isinstance(driver, str) else candidate.driver.name}
        command = shlex.join(
            ["roadtest", *words_of("assess", (plan,), stated | {"seed": seed, "out": folder})]
        )
        sitting = _Sitting(read, candidate, system | effort, int(seed), command, folder)
        with writing(folder):
            (folder / EVIDENCE).mkdir(parents=True, exist_ok=True)
        with Store(folder).locked():
            return sitting.held(reads, fresh, junit_file, progress)


@dataclass(frozen=True, slots=True)
class _Sitting:
    """One driver before one plan."""

    plan: Plan
    candidate: Candidate
    given: Simulating
    seed: int
    command: str
    out: Path

    def held(
        self, reads: Reads, fresh: bool, junit: Path | None, progress: Callable[[int, int], None] | None
    ) -> Assessment:
        earlier, candidate = read_hazards(self.out / HAZARDS), self.candidate
        versions = digest_of(code_version(), packages_digest())
        shelves = Shelves(self.out, earlier.assessments + 1, versions, fresh)
        name = _short_name(self.given["driver"])
        shelf = shelves.shelf(name, candidate.digest, reads, candidate.state_before)
        studies = Studies(self.plan.file, self.given, candidate.driver, shelf)
        needs = Planner(self.plan, studies, self.seed, self.given["allow_external"]).needs(earlier, self.out)
        result, hazards = self._examined(Examination(self.plan, needs, studies, shelves, progress), earlier)
        write_assessment(result, hazards, junit)
        shelf.remember(candidate.state())
        return result

    def _examined(self, examination: Examination, earlier: HazardList) -> tuple[Assessment, HazardList]:
        goals, evidence = examination.results(), examination.evidence
        hazards = updated(earlier, evidence, self.out)
        result = Assessment(
            plan=self.plan,
            driver=self.candidate.label,
            goals=goals,
            hazards=hazards.hazards,
            areas=areas_of(goals, evidence, hazards.hazards),
            evidence=tuple(evidence),
            number=hazards.assessments,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=_versions(self.candidate, digest_of(self.plan.file.text)),
            command=self.command,
            out=self.out,
        )
        return result, hazards


def _short_name(driver: DriverSource) -> str:
    if isinstance(driver, str):
        return Path(driver).name.replace(".py:", "_")
    return getattr(driver, "__name__", "driver")


def _versions(candidate: Candidate, plan: str) -> dict[str, str]:
    import platform
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "polars")}
    own = {"roadtest": code_version(), "driver": candidate.digest[:12], "plan": plan[:12]}
    return own | {"python": platform.python_version()} | libraries
