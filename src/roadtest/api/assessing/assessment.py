"""`assess`: the whole driving test."""

import json
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from roadtest.api import defaults, options
from roadtest.api.assessing.goals import Conduct, Examination
from roadtest.api.assessing.studies import Studies, words_of
from roadtest.api.options import Assignments, PathLike, Simulating
from roadtest.assessment.areas import areas_of
from roadtest.assessment.candidate import Candidate, load_candidate
from roadtest.assessment.hazards import HAZARDS, read_hazards, updated
from roadtest.assessment.inputs import Reads, digest_of, packages_digest
from roadtest.assessment.junit import junit_of
from roadtest.assessment.reading import read_plan
from roadtest.assessment.result import Assessment
from roadtest.assessment.shelf import EVIDENCE, shelf_for, slug
from roadtest.campaign.campaign import DriverSource
from roadtest.campaign.setup import code_version
from roadtest.campaign.store import REPORT, Store
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole, writing
from roadtest.library.plans import find_plan
from roadtest.report.assessment import assessment_page

RESULT, JUNIT, HISTORY = "assessment.json", "junit.xml", "history"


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
    read = read_plan(find_plan(plan))
    label = (
        Path(driver).name.replace(".py:", "_")
        if isinstance(driver, str)
        else getattr(driver, "__name__", "driver")
    )
    folder = (
        Path(out) if out is not None else Path(defaults.OUT, f"{slug(read.file.path.stem)}-{slug(label)}")
    )
    _refuse_foreign(folder)
    stated: Simulating = {
        "driver_param": options.assignments(driver_param, "driver-param"),
        "vehicle": vehicle,
        "sensor": sensor,
    }
    stated |= {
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
    reads, versions = Reads(folder), digest_of(code_version(), packages_digest())
    with reads.watching():
        candidate = load_candidate(driver, options.assignments(driver_param, "driver-param"), reads)
        with writing(folder):
            (folder / EVIDENCE).mkdir(parents=True, exist_ok=True)
        with Store(folder).locked():
            earlier = read_hazards(folder / HAZARDS)
            digest = digest_of(versions, candidate.digest)
            shelf = shelf_for(folder, label, digest, reads, fresh, candidate.state_before)
            studies = Studies(read.file, {"driver": driver} | stated | effort, candidate.driver, shelf)
            conduct = Conduct(folder, int(seed), versions, fresh, allow_external, progress)
            examination = Examination(read, studies, earlier, conduct)
            goals, evidence = examination.results(), examination.evidence
            hazards = updated(earlier, evidence, folder)
            command = words_of(
                "assess",
                (plan,),
                {"driver": driver if isinstance(driver, str) else candidate.driver.name}
                | stated
                | {"seed": seed, "out": folder},
            )
            result = Assessment(
                read,
                candidate.label,
                goals,
                hazards.hazards,
                areas_of(goals, evidence, hazards.hazards),
                tuple(evidence),
                hazards.assessments,
                datetime.now(UTC).isoformat(timespec="seconds"),
                _versions(candidate, digest_of(read.file.text)),
                shlex.join(["roadtest", *command]),
                folder,
            )
            _write(result, junit)
            write_whole(folder / HAZARDS, hazards.to_json())
            shelf.remember(candidate.state())
    return result


def _refuse_foreign(folder: Path) -> None:
    if not (folder / EVIDENCE).is_dir():
        for name in (own for own in (REPORT, RESULT, JUNIT, EVIDENCE) if (folder / own).exists()):
            if not (folder / HAZARDS).exists():
                cause = f"the folder holds no assessment, yet has a '{name}' that one would overwrite"
                raise InputError(
                    cause, Location(str(folder)), "Give another --out; nothing here was changed."
                )


def _versions(candidate: Candidate, plan: str) -> dict[str, str]:
    import platform
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "polars")}
    own = {"roadtest": code_version(), "driver": candidate.digest[:12], "plan": plan[:12]}
    return own | {"python": platform.python_version()} | libraries


def _write(result: Assessment, junit: PathLike | None) -> None:
    described = json.dumps(
        json.loads(json.dumps(result.to_json()), parse_constant=lambda _: None), indent=1
    ).encode()
    write_whole(result.report, assessment_page(result).encode())
    for path in (result.out / RESULT, result.out / HISTORY / f"{result.number}.json"):
        write_whole(path, described)
    for path in (result.out / JUNIT, *([] if junit is None else [Path(junit)])):
        write_whole(path, junit_of(result))
