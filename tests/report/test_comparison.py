"""Two campaigns compared, and the statistics against SciPy's."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import roadtest
from roadtest.campaign.repetition import Repetition
from roadtest.cli.main import app
from roadtest.methods import significance
from roadtest.methods.differences import corrected, of_shares, of_values
from tests.report.edited import edited
from tests.report.pages import text_of


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def careful(tmp_path_factory):
    """The tests of `cut_in`, and fifty more, with a better driver."""
    out = tmp_path_factory.mktemp("comparison") / "<u>careful"
    return roadtest.run("cut_in", driver="reference", tests=350, set=["gap=[5m..20m]"], workers=1, out=out)


def difference(result, name):
    return next(own for own in result.differences if own.name == name)


def test_fixed_and_newly_failing_tests_are_those_of_the_runs_tables(cut_in, careful, show):
    both = cut_in.runs.join(careful.runs, on="test")
    fixed = tuple(both.filter(verdict="failed", verdict_right="passed")["test"].sort())
    broken = tuple(both.filter(pl.col("verdict") != "failed", verdict_right="failed")["test"].sort())
    result, back = roadtest.compare(cut_in.out, careful.out), roadtest.compare(careful.out, cut_in.out)
    assert (result.paired, result.significant, result.fixed, result.newly_failing) == (
        True,
        True,
        fixed,
        broken,
    )
    assert result.unchanged == (both["verdict"] == both["verdict_right"]).sum()
    failed = difference(result, "failed")
    assert failed.p == pytest.approx(stats.binomtest(failed.up, failed.up + failed.down).pvalue)
    assert failed.effect == pytest.approx((len(broken) - failed.down) / 300)
    assert set(back.newly_failing) >= set(fixed)
    assert back.exit_status == 1
    html = back.report.read_text(encoding="utf-8")
    assert "<u>" not in html
    assert "Left out: 50" in text_of(html, "notes")
    page = show(html, width=390)
    assert page.inner_text("h1 strong") == "Regressed"
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_campaign_does_not_differ_from_itself(cut_in):
    result = CliRunner().invoke(app, ["compare", str(cut_in.out), str(cut_in.out), "--json"])
    found = json.loads(result.stdout)
    assert (result.exit_code, found["significant"], found["unchanged"], found["novel"]) == (0, False, 300, [])


def test_a_failure_that_becomes_an_error_is_not_fixed(cut_in, tmp_path):
    erring = edited(
        cut_in.campaign,
        tmp_path / "b",
        lambda runs: runs.with_columns(pl.col("verdict").replace("failed", "error")),
    )
    result = roadtest.compare(cut_in.out, erring)
    assert (result.fixed, len(result.unsettled), result.exit_status) == ((), cut_in.failed, 3)


def test_repeats_of_one_test_are_not_so_many_tests(cut_in, tmp_path):
    def repeated(name, verdict):
        rows = pl.concat([cut_in.runs.filter(verdict="passed").head(2)] * 20)
        rows = rows.with_columns(test=pl.int_range(40), verdict=pl.lit(verdict))
        return edited(cut_in.campaign, tmp_path / name, lambda runs: rows.select(runs.columns))

    failed = difference(roadtest.compare(repeated("a", "passed"), repeated("b", "failed")), "failed")
    assert (failed.up, failed.p) == (2, 0.5)


def test_a_few_repeated_tests_are_paired_with_a_larger_campaign(cut_in, tmp_path):
    rows = pl.concat([cut_in.runs.filter(verdict="passed").head(2)] * 10)
    rows = rows.with_columns(test=pl.int_range(20), verdict=pl.lit("failed"))
    repeated = edited(cut_in.campaign, tmp_path / "few", lambda runs: rows.select(runs.columns))
    assert roadtest.compare(cut_in.out, repeated).to_json()["newly_failing"] == 2


def test_a_test_whose_verdict_varies_has_changed_only_beyond_chance(cut_in, tmp_path):
    def repeated(name, failures, repeats=10):
        rows = pl.concat([cut_in.runs.head(len(failures))] * repeats)
        verdicts = ["failed" if repeat < own else "passed" for repeat in range(repeats) for own in failures]
        rows = rows.with_columns(test=pl.int_range(len(rows)), verdict=pl.Series(verdicts))
        fingerprint = {"method": "repeats", "repeats": repeats}
        return edited(
            cut_in.campaign, tmp_path / name, lambda runs: rows.select(runs.columns), 3, fingerprint
        )

    after = repeated("b", [0, 10, 9, 1, 6, 0, 0])
    result = roadtest.compare(repeated("a", [0, 0, 0, 0, 4, 9, 1]), after)
    assert (result.unchanged, result.newly_failing, result.fixed, result.flaky) == (
        1,
        (1, 2),
        (5,),
        (3, 4, 6),
    )
    assert not roadtest.compare(repeated("c", [3, 5]), repeated("d", [6, 4])).comparison.regressed
    assert roadtest.compare(repeated("e", [0] * 7, repeats=1), after).newly_failing == (1,)


def test_what_reality_alone_shows_is_listed_whichever_comes_first(cut_in, run, tmp_path, show):
    real = edited(
        run("cut_in", tests=60, set=["gap=[15m..29m]"], seed=3).campaign, tmp_path / "real", platform="street"
    )
    for result in (roadtest.compare(cut_in.out, real), roadtest.compare(real, cut_in.out)):
        assert (result.paired, result.significant, result.exit_status) == (False, True, 0)
        new = {own.bucket: own for own in result.novel if own.name == "gap"}
        assert list(new) == ["20..25 m", "25..30 m"]
        there = real.runs.filter(pl.col("cover.gap") >= 25)
        assert (new["25..30 m"].tests, new["25..30 m"].example) == (len(there), there["test"][0])
        beyond = next(own for own in result.novel if (own.name, own.kind) == ("cover.gap", "above"))
        assert (beyond.limit, beyond.value) == (cut_in.runs["cover.gap"].max(), real.runs["cover.gap"].max())
        item = result.to_json()["items"]["gap"]
        assert item["correlation"] == pytest.approx(stats.spearmanr(item["first"], item["second"]).statistic)
    assert "simulation never produced" in show(result.report.read_text(encoding="utf-8")).inner_text("#novel")


def test_another_seed_is_no_difference_and_a_steered_campaign_is_not_tested(cut_in, run, tmp_path):
    other = run("cut_in", tests=200, set=["gap=[5m..20m]"], seed=1)
    result = roadtest.compare(cut_in.out, other.out)
    assert (result.paired, result.significant) == (False, False)
    assert result.correlation > 0.5
    steered = edited(other.campaign, tmp_path / "steered", fingerprint={"method": "closure"})
    result = roadtest.compare(cut_in.out, steered)
    assert (result.significant, result.exit_status) == (None, 3)


def test_what_would_not_pass_a_run_does_not_pass_a_comparison(cut_in, tmp_path):
    def all_as(verdict, name, **manifest):
        change = pl.lit(verdict).alias("verdict")
        return edited(cut_in.campaign, tmp_path / name, lambda runs: runs.with_columns(change), **manifest)

    passing, unreached = all_as("passed", "a"), all_as("not_reached", "b")
    assert roadtest.compare(unreached, passing).exit_status == 0
    assert roadtest.compare(unreached, unreached).exit_status == 3
    assert roadtest.kpi(passing, "test.duration > 0s").exit_status == 0
    for name, repetition in (("c", Repetition(8, (1,), (1,))), ("d", Repetition(mishaps=1))):
        unsteady = all_as("passed", name, repetition=repetition)
        assert roadtest.compare(passing, unsteady).exit_status == 3
        assert roadtest.kpi(unsteady, "test.duration > 0s").exit_status == 3


def test_campaigns_with_nothing_to_compare_are_refused(cut_in, tmp_path):
    with pytest.raises(roadtest.InputError, match="no coverage item in common"):
        roadtest.compare(cut_in.out, edited(cut_in.campaign, tmp_path / "a", scenario="other", goals=()))
    with pytest.raises(roadtest.InputError, match="has no tests"):
        roadtest.compare(cut_in.out, edited(cut_in.campaign, tmp_path / "b", lambda runs: runs.clear()))


@pytest.mark.parametrize(
    ("size", "method"), [(1, "exact"), (12, "exact"), (40, "exact"), (500, "asymptotic")]
)
def test_the_signed_rank_test_is_scipys(size, method):
    changes = np.random.default_rng(size).normal(0.2, 1, size)
    expected = stats.wilcoxon(changes, method=method, correction=True).pvalue
    assert significance.signed_rank(changes)[0] == pytest.approx(expected)


def test_tied_ranks_are_exact():
    changes = np.array([1.0, 1, -1, 2, 2, 3, 3, 3, -2, 4])
    expected = stats.wilcoxon(changes, method=stats.PermutationMethod()).pvalue
    assert significance.signed_rank(changes)[0] == pytest.approx(expected)


def test_proportions_are_tested_as_by_pearson_and_fisher():
    many, few = np.array([[100, 0, 220, 310], [120, 0, 200, 260]]), np.array([[8, 2], [2, 8]])
    assert significance.same_proportions(*many) == pytest.approx(
        stats.chi2_contingency(many[:, many[0] > 0]).pvalue
    )
    assert significance.same_proportions(*few) == pytest.approx(stats.fisher_exact(few).pvalue, abs=0.005)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holms_method_steps_down(p):
    ordered = sorted(p)
    expected = [min(max((len(p) - j) * ordered[j] for j in range(ordered.index(own) + 1)), 1) for own in p]
    np.testing.assert_allclose(significance.holm(p, [1] * len(p)), expected)


def test_noise_is_rarely_significant_and_a_regression_is_found():
    random, tests = np.random.default_rng(0), np.arange(150)

    def significant(worse):
        margins = (
            random.normal(1, 1, 150)
            + random.normal(0, 0.5, (2, 8, 150))
            - np.array([0, worse])[:, None, None]
        )
        found = [of_shares("failed", *(margins[:, 0] < 0).astype(float), tests)]
        found += [of_values(str(own), *margins[:, own], tests) for own in range(8)]
        return any(own.significant for own in corrected(found))

    assert sum(significant(0) for _ in range(400)) <= 0.05 * 400
    assert all(significant(0.3) for _ in range(20))
