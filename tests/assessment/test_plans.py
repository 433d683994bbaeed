import pytest
from hypothesis import given
from hypothesis import strategies as st

import roadtest
from roadtest.assessment.domain import FAIR, FOUL, Domain
from roadtest.assessment.reading import read_plan
from roadtest.library.plans import named_plans

STOP = '[goal.stop]\nscenario = "stop.osc"\n'


@pytest.mark.parametrize(
    ("plan", "line", "words"),
    [
        ('title = "x"', 0, "no goal"),
        (STOP + "max_failure = 1", 3, "Did you mean 'max_failures'"),
        (STOP + "min_coverage = 90", 3, "less than or equal to 1"),
        (STOP + 'tests = "many"', 3, "valid integer"),
        (STOP + "max_risk = 0.1", 3, "no 'exposure'"),
        (STOP + "proof_seconds = 9", 3, "no 'min_proved'"),
        (STOP + 'metrics = "recall > 0.5"', 3, "does nothing"),
        (STOP + 'kpis = "measure.min_gaps > 1m"', 3, "measure.min_gap"),
        (STOP + 'kpis = "measure.min_gap"', 3, "no threshold"),
        (STOP + 'require = "always ego.sped > 0kph"', 3, "sped"),
        (STOP + 'set = { gapp = "5m" }', 3, "gap"),
        ('[goal.stop]\nscenario = "cut_inn"', 2, "Did you mean 'cut_in'"),
        ("[domain]\nspeed = [60, 130]\n" + STOP, 2, "with a unit"),
        ('[domain]\nspeed = ["9kph", "1kph"]\n' + STOP, 2, "no range"),
        ('[domain]\nrain = "5m"\n' + STOP, 2, "length"),
        ('[domain]\nfog = "5m"\n' + STOP, 2, "unknown key"),
        ('[domain]\nroads = "straight"\n' + STOP + 'domain.roads = "curved"', 5, "outside the domain"),
        (
            '[domain]\nrain = "0mmph"\n' + STOP + 'set = { "environment.rain.intensity" = "9mmph" }',
            None,
            "domain has",
        ),
        ('[domain]\nspeed = ["90kph", "130kph"]\n' + STOP, None, "cannot all hold"),
        (STOP + '[goal.stop.other]\nscenario = "cut_in"', 2, "would not be tested"),
        (STOP + 'min_coverage = "80,5%"', 3, 'as "95%"'),
        (STOP + "tests = 0", 3, "random tests"),
        ('[[goal.stop]]\nscenario = "stop.osc"', 1, "single brackets"),
        ('[goal.stop]\nscenario = ["cut_in", "cut_out"]', 2, "a goal of its own"),
        (STOP + 'stage = "road"', 3, "no recorded drives"),
        ('[domain]\nroads = ["straight", "curvd"]\n' + STOP, 2, "Did you mean 'curved'"),
        (
            '[domain]\nvisibility = ["300m", "9km"]\n' + STOP + 'mix = "fog"',
            3,
            "the domain: visibility = [300m..1000m]",
        ),
        (STOP + "[goal.stop.domian]\nspeed = '1kph'", 4, "unknown key"),
    ],
)
def test_a_bad_plan_is_refused_at_its_line_before_any_test(project, plan, line, words):
    with pytest.raises(roadtest.InputError) as refusal:
        project.assess(plan)
    assert words in str(refusal.value) and line in (None, refusal.value.location.line)
    assert not list(project.out.rglob("*.parquet"))


def test_terms_are_passed_down_and_lists_add_up(project):
    project.write(
        "plan.toml",
        """
        [goal]
        scenario = "stop.osc"
        tests = 5
        require = "a: true"
        set.parked.length = "5m"
        [goal.a.b]
        tests = 7
        require = ["b: true"]
        set = { gap = "50m" }
        [goal.c]
        """,
    )
    first, second = (own.terms for own in read_plan(project.folder / "plan.toml").leaves())
    assert (first.tests, first.require, first.set) == (
        7,
        ["a: true", "b: true"],
        {"parked.length": "5m", "gap": "50m"},
    )
    assert (second.tests, second.require) == (5, ["a: true"])


def test_a_range_may_be_written_as_the_page_shows_it(project):
    project.write("plan.toml", '[domain]\nspeed = ["36 km/h", "72km/h"]\nrain = "3.6 mm/h"\n' + STOP)
    ranges = read_plan(project.folder / "plan.toml").domain.ranges
    assert [*ranges["speed"], *ranges["rain"]] == pytest.approx([10, 20, 1e-6, 1e-6])


@given(st.floats(0, 50), st.floats(1e-3, 150))
def test_the_buckets_of_a_range_span_it(low, width):
    (goal,) = Domain((), {"speed": (low, low + width)}).goals()
    edges = goal.axes[0].edges
    assert edges[0] == pytest.approx(low, abs=1e-8) and edges[-1] == pytest.approx(low + width)
    assert list(edges) == sorted(set(edges)) and len(edges) <= 9


@pytest.mark.parametrize("name", named_plans())
def test_a_standard_plan_is_no_type_approval_and_trims_no_range(name):
    plan = read_plan(named_plans()[name])
    assert "type approval" in plan.description
    for goal in plan.leaves():
        assert all(own.startswith("fault.") for own in goal.terms.set)
        assert goal.domain.ranges == plan.domain.ranges
        assert not any("waive" in own for own in goal.terms.require)


def test_fair_weather_is_dry_and_clear():
    domain = read_plan(named_plans()["highway"]).domain
    fair, foul = domain.settings(FAIR), domain.settings(FOUL)
    assert (fair["environment.rain.intensity"], fair["environment.fog.visual_range"]) == ("0mmph", "100000m")
    assert foul["environment.fog.visual_range"] == "[100m..1000m]"


def test_ncap_grants_the_reference_and_refuses_a_cruise_control(tmp_path):
    good, poor = (
        roadtest.assess("ncap", driver=own, out=tmp_path / own, workers=1) for own in ("reference", "acc")
    )
    assert good.granted and good.rating == pytest.approx(100) and not good.hazards
    assert not poor.granted and poor.rating < 90 and "ego collided with walker" in " ".join(poor.reasons)
