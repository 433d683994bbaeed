"""An assessment's folder: where it is, and what is written there."""

from pathlib import Path

from roadtest.api import defaults
from roadtest.assessment.hazards import HAZARDS, HazardList
from roadtest.assessment.junit import junit_of
from roadtest.assessment.result import Assessment
from roadtest.assessment.shelf import EVIDENCE, slug
from roadtest.campaign.store import REPORT
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.core.stored import json_text
from roadtest.report.assessment import assessment_page

RESULT, JUNIT, HISTORY = "assessment.json", "junit.xml", "history"


def usual_folder(plan: Path, driver: str) -> Path:
    return Path(defaults.OUT, f"{slug(plan.stem)}-{slug(driver)}")


def refuse_to_overwrite(folder: Path, junit: Path | None) -> None:
    if junit and (junit.suffix.lower() not in (".xml", ".junit") or junit.is_dir()):
        raise InputError("JUnit results are an XML file", Location(str(junit)), "End the name with .xml.")
    if (folder / EVIDENCE).is_dir() or (folder / HAZARDS).exists():
        return
    for name in (own for own in (REPORT, RESULT, JUNIT, EVIDENCE) if (folder / own).exists()):
        cause = f"the folder holds no assessment, yet has a '{name}' that one would overwrite"
        raise InputError(cause, Location(str(folder)), "Give another --out; nothing here was changed.")


def write_assessment(result: Assessment, hazards: HazardList, junit: Path | None) -> None:
    described, cases = json_text(result.to_json(), indent=1).encode(), junit_of(result)
    write_whole(result.report, assessment_page(result).encode())
    write_whole(result.out / RESULT, described)
    write_whole(result.out / HISTORY / f"{result.number}.json", described)
    write_whole(result.out / JUNIT, cases)
    write_whole(result.out / HAZARDS, hazards.to_json())
    if junit:
        write_whole(junit, cases)
