import json
import shutil

import pytest

import roadtest

PLAN = '[goal.stop]\nscenario = "stop.osc"\ntests = {}\n'


def test_a_hazard_is_new_then_known_then_fixed_then_back(project):
    seen = []
    for blind in (14, 14, 99, 99, 15):
        project.driver(blind)
        result = project.assess(PLAN.format(60))
        (hazard,) = result.hazards
        seen.append((hazard.status, result.granted, result.simulations > 0, hazard.fixed_in))
        areas = result.areas
        assert areas.new + areas.known + areas.fixed == 1
        assert (areas.failed, areas.random_tests) == (hazard.sampled[0], 60)
    assert seen == [
        ("new", False, True, None),
        ("known", False, False, None),
        ("fixed", True, True, 3),
        ("fixed", True, False, 3),
        ("returned", False, True, None),
    ]
    assert (hazard.id, hazard.title, hazard.first_seen) == ("H1", "ego collided with parked", 1)
    assert "ego_speed is over 5" in hazard.where[0]
    assert len(list((project.out / "history").iterdir())) == 5


def test_a_lucky_seed_neither_hides_nor_fixes_a_hazard(project):
    project.driver(16.2)
    assert not project.assess(PLAN.format(200)).granted
    lucky = project.assess(PLAN.format(3), seed=1)
    assert [own.tally.summary.verdicts["failed"] > 0 for own in lucky.evidence] == [False, True]
    assert not lucky.granted and lucky.hazards[0].status == "known"


def test_waiving_or_trimming_confirms_no_fix(project):
    project.driver(14)
    project.assess(PLAN.format(60))
    trimmed = project.assess(PLAN.format(20) + 'set = { ego_speed = ["30kph", "40kph"] }')
    assert trimmed.granted and trimmed.hazards[0].status == "unconfirmed" and trimmed.areas.known == 1
    assert "It sets ego_speed" in trimmed.goals[0].notes[0]


def test_a_list_that_is_damaged_or_newer_is_not_overwritten(project):
    project.assess(PLAN.format(2))
    for text, cause in (("{", "cannot be read"), (json.dumps({"format": 9}), "format 9")):
        (project.out / "hazards.json").write_text(text)
        with pytest.raises(roadtest.InputError, match=cause):
            project.assess()
        assert (project.out / "hazards.json").read_text() == text


def test_a_fix_is_confirmed_after_the_old_evidence_was_deleted(project):
    project.driver(top=f"BLIND_ABOVE = float(open({str(project.folder / 'limit')!r}).read())")
    for limit in ("12", "99"):
        shutil.rmtree(project.out / "evidence", ignore_errors=True)
        project.write("limit", limit)
        result = project.assess(PLAN.format(20))
    assert result.hazards[0].status == "fixed"


def test_a_test_that_ends_before_the_crash_confirms_no_fix(project):
    project.write("stop.osc", (project.folder / "stop.osc").read_text().replace("4s", "1s"))
    project.driver(0)
    assert not project.assess(PLAN.format(20) + "aftermath = 9").granted
    assert project.assess(PLAN.format(20) + "aftermath = 0").hazards[0].status == "unconfirmed"
