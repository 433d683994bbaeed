"""The page of an estimate of risk, and of a profile over several scenarios."""

from roadtest.campaign.campaign import Campaign
from roadtest.core.errors import InputError
from roadtest.methods.risk.study import Study
from roadtest.report import overview, risk_words
from roadtest.report.page import render, render_with_replays


def risk_page(campaign: Campaign, study: Study) -> str:
    tests = study.scenarios[0].likeliest
    try:
        traces = campaign.traces_without_code(tests).partition_by("test", as_dict=True)
    except InputError:
        # Roadtest has changed since, which takes nothing from the estimate.
        traces = {}
    rows = {row["test"]: row for row in campaign.select_runs(tests).rows(named=True)}
    replays = [(campaign.replay_of(rows[test], traces[test,]), ()) for test in tests if (test,) in traces]
    conditions = overview.conditions(campaign)
    return render_with_replays(
        "risk.html", campaign, replays, {"items": []}, study=study, words=risk_words, conditions=conditions
    )


def profile_page(study: Study) -> str:
    conditions = {
        "Driver": study.scenarios[0].driver,
        "Scenarios": "\n".join(own.scenario for own in study.scenarios),
    }
    return render(
        "risk.html", {"items": [], "replays": []}, study=study, words=risk_words, conditions=conditions
    )
