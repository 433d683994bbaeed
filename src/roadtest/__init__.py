"""Roadtest: a driving test for automated driving systems.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from roadtest.core.version import VERSION

if TYPE_CHECKING:
    import builtins

    from roadtest.api.assessing.assessment import assess as assess
    from roadtest.api.checking import CheckResult as CheckResult
    from roadtest.api.checking import check as check
    from roadtest.api.comparing import CompareResult as CompareResult
    from roadtest.api.comparing import compare as compare
    from roadtest.api.driving import JudgeResult as JudgeResult
    from roadtest.api.driving import judge as judge
    from roadtest.api.estimating import Probability as Probability
    from roadtest.api.estimating import estimate_probability as estimate_probability
    from roadtest.api.exporting import ExportResult as ExportResult
    from roadtest.api.exporting import export as export
    from roadtest.api.falsifying import FalsifyResult as FalsifyResult
    from roadtest.api.falsifying import TriageResult as TriageResult
    from roadtest.api.falsifying import falsify as falsify
    from roadtest.api.falsifying import triage as triage
    from roadtest.api.finding import FailureSearch as FailureSearch
    from roadtest.api.finding import find_failure as find_failure
    from roadtest.api.invariants import InvariantResult as InvariantResult
    from roadtest.api.invariants import prove_invariant as prove_invariant
    from roadtest.api.judging import monitor_campaign as monitor_campaign
    from roadtest.api.listing import Listing as Listing
    from roadtest.api.listing import list as list
    from roadtest.api.measuring import KpiResult as KpiResult
    from roadtest.api.measuring import kpi as kpi
    from roadtest.api.mining import MineResult as MineResult
    from roadtest.api.mining import mine as mine
    from roadtest.api.mining import vary as vary
    from roadtest.api.monitoring import monitor as monitor
    from roadtest.api.monitoring import robustness as robustness
    from roadtest.api.proving import ProveResult as ProveResult
    from roadtest.api.proving import prove as prove
    from roadtest.api.repeating import FlakyResult as FlakyResult
    from roadtest.api.repeating import flaky as flaky
    from roadtest.api.replaying import ReplayResult as ReplayResult
    from roadtest.api.replaying import replay as replay
    from roadtest.api.reporting import ReportResult as ReportResult
    from roadtest.api.reporting import report as report
    from roadtest.api.risking import RiskResult as RiskResult
    from roadtest.api.risking import risk as risk
    from roadtest.api.running import RunResult as RunResult
    from roadtest.api.running import run as run
    from roadtest.api.shadowing import ShadowResult as ShadowResult
    from roadtest.api.shadowing import shadow as shadow
    from roadtest.api.starting import InitResult as InitResult
    from roadtest.api.starting import init as init
    from roadtest.assessment.result import Assessment as Assessment
    from roadtest.campaign.campaign import Campaign as Campaign
    from roadtest.campaign.campaign import open_campaign as open_campaign
    from roadtest.core.errors import InputError as InputError
    from roadtest.core.errors import RoadtestError as RoadtestError
    from roadtest.road.loading import load_road as load_road
    from roadtest.simulation.drivers.interface import Command as Command
    from roadtest.simulation.drivers.interface import Observation as Observation
    from roadtest.simulation.drivers.interface import batched as batched
    from roadtest.simulation.junctions import Control as Control

__version__ = VERSION
_MODULES = {
    "api.assessing.assessment": ("assess",),
    "assessment.result": ("Assessment",),
    "api.checking": ("check", "CheckResult"),
    "api.comparing": ("compare", "CompareResult"),
    "api.driving": ("judge", "JudgeResult"),
    "api.estimating": ("estimate_probability", "Probability"),
    "api.risking": ("risk", "RiskResult"),
    "api.exporting": ("export", "ExportResult"),
    "api.falsifying": ("falsify", "FalsifyResult", "triage", "TriageResult"),
    "api.invariants": ("prove_invariant", "InvariantResult"),
    "api.proving": ("prove", "ProveResult"),
    "api.finding": ("find_failure", "FailureSearch"),
    "api.judging": ("monitor_campaign",),
    "api.listing": ("list", "Listing"),
    "api.measuring": ("kpi", "KpiResult"),
    "api.shadowing": ("shadow", "ShadowResult"),
    "api.mining": ("mine", "MineResult", "vary"),
    "api.monitoring": ("monitor", "robustness"),
    "api.repeating": ("flaky", "FlakyResult"),
    "api.replaying": ("replay", "ReplayResult"),
    "api.reporting": ("report", "ReportResult"),
    "api.running": ("run", "RunResult"),
    "api.starting": ("init", "InitResult"),
    "campaign.campaign": ("open_campaign", "Campaign"),
    "core.errors": ("InputError", "RoadtestError"),
    "road.loading": ("load_road",),
    "simulation.drivers.interface": ("batched", "Command", "Observation"),
    "simulation.junctions": ("Control",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in ("perception", "report"):
        return import_module(f"roadtest.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'roadtest' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"roadtest.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> "builtins.list[str]":
    return sorted([*_HOMES, "__version__"])
