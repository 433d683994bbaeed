"""Requirements over a scenario's actors, checked against the campaign's own tables."""

import numpy as np
import polars as pl
import pytest

import roadtest


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return roadtest.run(
        "cut_in", driver="acc", tests=150, workers=1, out=tmp_path_factory.mktemp("c")
    ).campaign


def robustness(formula, campaign, **options):
    return roadtest.monitor_campaign(formula, campaign, **options)["robustness"].to_numpy()


@pytest.mark.parametrize(
    ("formula", "column"),
    [
        ("always distance(ego, others) > 0m", "robustness.no_collision"),
        ("always ttc(ego, other) > 0s", "measure.min_ttc"),
        ("always ego.time_to_collision(other) > 0s", "measure.min_ttc"),
        ("always gap(ego, [ego, other]) > 0m", "measure.min_gap"),
        ("always gap > 1 / 2 * gap - gap / 2", "gap"),
        ("other.length > 0m and other.bounding_box.length > 0m", "other.length"),
    ],
)
def test_measures_equal_the_campaigns_own(campaign, formula, column):
    whole = campaign.runs.filter(~pl.col("collision"))
    found = robustness(formula, campaign, tests=whole["test"])
    # `distance` looks between all samples, and the column only where the boxes could touch.
    np.testing.assert_allclose(found, whole[column].fill_null(np.inf), atol=2e-3)


def test_each_test_is_judged_on_its_own_samples(campaign):
    formula = "always (other.speed < ego.speed => eventually[0.5s..2s] ego.speed < 20mps)"
    found = roadtest.monitor_campaign(formula, campaign.folder)
    assert set(found["verdict"]) == {"passed", "failed", "undecided"}
    for (test,), trace in campaign.traces().partition_by("test", as_dict=True).items():
        speeds = trace.pivot("actor", index="time", values="speed").sort("time")
        signals = {f"{actor}.speed": speeds[actor] for actor in ("ego", "other")}
        assert found.row(test)[2:] == pytest.approx(
            roadtest.monitor(formula, speeds["time"], signals).row(0)[2:]
        )


def test_headway_and_jerk(campaign):
    trace = campaign.traces(0).sort("time")
    ego, other = (trace.filter(actor=name) for name in ("ego", "other"))
    gap = other["s"] - ego["s"] - (other["length"] + ego["length"]) / 2
    in_path = (other["t"] - ego["t"]).abs() < (other["width"] + ego["width"]) / 2
    wanted = {
        "headway(ego, others) > 0s": (gap / ego["speed"]).filter(in_path).min(),
        "headway(other, ego) > 0s": np.inf,
        "jerk(ego) > 0mpspsps": min(np.diff(ego["speed"], 2).min() / 0.05**2, 0),
    }
    for condition, value in wanted.items():
        assert robustness(f"always {condition}", campaign, tests=[0])[0] == pytest.approx(value)


def test_choices_lists_and_files(campaign, write):
    file = write(
        "rules.stl",
        """
        from_left: side == left => eventually other.lane == ego.lane
        cars: (always not others.has(it.vehicle_category != car)) and side in [left, right]
        small: ego.vehicle_category in [car, van]
        """,
    )
    found = roadtest.monitor_campaign(file, campaign)
    assert found.filter(requirement="from_left")["vacuous"].equals(campaign.runs["side"] != "left")
    assert set(found.filter(requirement="cars")["verdict"]) == {"passed"}


def test_an_error_or_another_trace_never_passes(campaign, run):
    assert set(roadtest.monitor_campaign("true", campaign, driver="idm")["verdict"]) == {"error"}
    broken = run("cut_in", driver=lambda obs: roadtest.Command(acceleration=np.nan), tests=2).campaign
    assert roadtest.monitor_campaign("true", broken)["verdict"].to_list() == ["error"] * 2


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("always distance(ego, ^othr) > 2m", "Did you mean 'other'"),
        ("always ego.^sped > 2mps", "Did you mean 'speed'"),
        ("always ttc(ego, others) > ^2m", "expected time, found length"),
        ("always ego.speed > ^2", "needs a unit of speed"),
        ("always distance(ego, ^ego) > 2m", "its own reference"),
        ("always distance(^others, ego) > 2m", "expected actor"),
        ("always distance(ego, ^other.bounding_box) > 2m", "expected actor"),
        ("always ^min_ttc() > 2s", "unknown name"),
        ("^inside(ego, junction)", "first sample only"),
        ("side == ^lft", "Did you mean 'left'"),
        ('(^gap > 9m ? "a" : "b") == "a"', "string"),
        ("eventually^[6s..2s] ego.speed > 2mps", "reversed"),
    ],
)
def test_a_bad_formula_is_refused_before_anything_is_simulated(campaign, marked, message):
    calls = []
    with pytest.raises(roadtest.InputError, match=message) as caught:
        roadtest.monitor_campaign(marked.replace("^", ""), campaign, driver=lambda obs: calls.append(obs))
    assert (caught.value.location.column, calls) == (marked.index("^") + 1, [])
