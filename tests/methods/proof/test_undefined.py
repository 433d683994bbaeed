"""No test of a proved cell is an error because a requirement is NaN."""

import math

import numpy as np
import pytest
from typer.testing import CliRunner

import roadtest
from roadtest.cli.main import app
from roadtest.core.errors import RoadtestError
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import Constant, Variable, apply
from roadtest.logic.formula import margin_of
from roadtest.methods.proof.loop import conditions, recording
from roadtest.methods.proof.loop.undefined import undefined
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.simulation.drivers.built_in import hybrid_acc, idm
from tests.methods.proof.test_following import coarse_tiles, corners_of_proved_cells, prover_of
from tests.methods.proof.test_prove import GENTLE, QUICK, for_rounds

__all__ = ["coarse_tiles"]

BEHIND_A_PREMISE = "always (ego.speed > 1mps => lead.time_gap(ego) > 0.3s)"
ARITHMETIC = {**dict.fromkeys(("+", "-", "*", "/", "%", "min", "max"), 2), "sqrt": 1, "abs": 1, "sin": 1}


def random_number(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        leaves = [*map(Variable, "xyxyxy"), *map(Constant, (0.0, 1.0, -2.0, math.inf))]
        return leaves[rng.integers(len(leaves))]
    if rng.random() < 0.25:
        otherwise = Constant(math.nan) if rng.random() < 0.2 else random_number(rng, depth - 1)
        return apply("if", random_condition(rng, depth - 1), random_number(rng, depth - 1), otherwise)
    operator = str(rng.choice(list(ARITHMETIC)))
    return apply(operator, *(random_number(rng, depth - 1) for _ in range(ARITHMETIC[operator])))


def random_condition(rng, depth):
    if depth and rng.random() < 0.3:
        return apply(str(rng.choice(["and", "or"])), *(random_condition(rng, depth - 1) for _ in range(2)))
    return apply(str(rng.choice(["<", "<=", "!="])), *(random_number(rng, depth) for _ in range(2)))


def test_what_is_shown_to_be_defined_is_never_nan_at_a_point():
    rng, doubted, cleared = np.random.default_rng(0), 0, 0
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 1, 2)
    low = rng.integers(-3, 3, (30, 2)).astype(float)
    high = low + rng.integers(0, 3, (30, 2))
    x, y = np.moveaxis(low + shares * (high - low), -1, 0)
    for _ in range(600):
        margin, graph = margin_of(random_condition(rng, 2)), Graph()
        with graph.recording():
            graph.append(op.STEP)
            read = variables_from({name: values.parameter(graph, at) for at, name in enumerate("xy")})
            values.state(graph, op.SHOWS, undefined(margin, read))
        defined = graph.tape().run(low, high).shown[:, 0, 1] < 0.5
        nan = np.isnan(evaluate(margin, variables_from({"x": x, "y": y})) + 0 * x).any(axis=0)
        assert not (defined & nan).any(), margin
        doubted, cleared = doubted + nan.sum(), cleared + defined.sum()
    assert doubted > 2000
    assert cleared > 0.8 * (600 * 30 - doubted)


@roadtest.batched
def stops_at_one_set_speed(obs):
    following = np.minimum(obs.set_speed - obs.speed, 0.4 * (obs.lead.gap - 5 - 1.3 * obs.speed))
    stops = (abs(obs.set_speed - 12.3456) < 1e-6) & (obs.lead.speed < 0.1) & (obs.speed < 3)
    return roadtest.Command(np.where(stops, -4.0, np.clip(following + obs.lead.speed - obs.speed, -8, 2)))


def test_a_sliver_in_which_a_requirement_is_nan_is_not_proved(tmp_path):
    given = {"driver": stops_at_one_set_speed, "require": BEHIND_A_PREMISE, **QUICK}
    sliver = GENTLE | {"ego_speed": "12.3456mps"}
    assert roadtest.run("lead_braking", set=sliver, tests=5, out=tmp_path / "run", **given).errors == 5
    result = roadtest.prove("lead_braking", set=GENTLE, out=tmp_path / "proof", **given, **for_rounds(10))
    assert 0.3 < result.proved < 1
    assert "'lead.time_gap(ego) > 0.3s' may be NaN, which is an error" in result.doubts
    assert all((low > 12.3456 or high < 12.3456) for low, high in proved_speeds(result))


def proved_speeds(result):
    return result.cells.filter(status="proved").select("ego_speed.low", "ego_speed.high").rows()


@pytest.mark.parametrize(
    "formula",
    [
        BEHIND_A_PREMISE,
        "always (ego.speed > 1mps => lead.speed / ego.speed > -1)",
        "always (ego.speed > 2mps => sqrt(ego.speed / 1mps - 1) > 0)",
        "always[0s..1s] lead.time_gap(ego) > 0.3s",
        "always (ego.speed < 50mps or ttc(ego, lead) >= ttc(lead, ego))",
    ],
)
def test_neither_a_table_nor_a_window_proves_a_nan_away(formula):
    prover = prover_of(hybrid_acc, require=formula)
    assert corners_of_proved_cells(prover, 8)[0] < 0.5


@pytest.mark.parametrize("measure", ["headway(ego, lead) > 0.3s", "ttc(ego, lead) > 0.2s"])
def test_an_infinite_measure_is_no_nan(measure):
    prover = prover_of(idm, require=f"always {measure}")
    assert corners_of_proved_cells(prover, 10)[0] > 0.5


@pytest.mark.parametrize(("measure", "most"), [("headway(ego, lead)", 0), ("ego.time_gap(lead)", 1)])
def test_a_guarded_division_is_in_no_doubt_where_gap_and_speed_may_both_be_0(measure, most):
    predicate, *_ = prover_of("acc", require=f"always {measure} > 0.1s").loop.predicates
    graph = Graph()
    doubt = undefined(predicate.margin, lambda _: values.noise(graph, 5.0) + values.parameter(graph, 0))
    values.state(graph, op.SHOWS, doubt)
    assert graph.tape().run(np.zeros((1, 1)), np.ones((1, 1))).shown[0, 0, 1] == most


def test_a_proof_that_an_error_contradicts_is_not_kept(tmp_path, monkeypatch):
    for module in (recording, conditions):
        monkeypatch.setattr(module, "undefined", lambda *_: 0.0)
    monkeypatch.setattr("roadtest.methods.proof.prover.Prover.check_against_engine", lambda _: None)
    given = {"driver": "hybrid_acc", "require": BEHIND_A_PREMISE, "set": GENTLE, **QUICK}
    with pytest.raises(RoadtestError, match="contradicts"):
        roadtest.prove("lead_braking", out=tmp_path, **given, **for_rounds(20))
    assert not (tmp_path / "proof.npz").exists()


def test_the_answer_counts_errors_and_names_the_vehicle_and_the_parameters(tmp_path):
    (vehicle := tmp_path / "late.toml").write_text('lag = "300ms"')
    options = ["--driver", "hybrid_acc", "--driver-param", "time_gap=2s", "--vehicle", str(vehicle)]
    options += ["--require", BEHIND_A_PREMISE, "--dt", "0.2", "--seconds", "0", "--out", str(tmp_path / "a")]
    result = CliRunner().invoke(app, ["prove", "lead_braking", *options])
    for text in (result.output, (tmp_path / "a/proof.html").read_text()):
        for words in ("simulated tests ended in an error", "lag 0.3 s", "time_gap = 2", "being prepared"):
            assert words in " ".join(text.split())
