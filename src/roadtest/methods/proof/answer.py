"""What a proof has established, in numbers and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from roadtest.campaign.manifest import Manifest
from roadtest.methods.proof.prover import Prover
from roadtest.methods.proof.regions import Region, safe_regions
from roadtest.methods.proof.session import Session
from roadtest.methods.proof.sets.codes import INFEASIBLE, PROVED, UNKNOWN, VIOLATED
from roadtest.methods.triage.features import Feature, features_of

_ALMOST_ALL, _RIM = 1 - 1e-12, 1e-6


@dataclass(frozen=True, slots=True)
class Assumptions:
    """Exactly what a proved cell means."""

    claim: str
    requirements: tuple[str, ...]
    model: str
    driver_parameters: dict[str, Any]
    vehicle: dict[str, float | None]
    """What is None follows from the scenario and the category."""
    dt: float
    horizon: float
    """The longest test, in seconds."""
    between_steps: str
    method: str
    sensor_error: dict[str, float]
    ranged: dict[str, tuple[float, float]]
    pinned: dict[str, float]


@dataclass(frozen=True, slots=True)
class Answer:
    proved: float
    """These three are shares of the feasible volume, and add up to 1."""
    violated: float
    unknown: float
    not_happening: float
    """The part of `proved` in whose cells the test that was tried is not an instance of the scenario."""
    infeasible: float
    """The share of the parameters' box that is no test."""
    complete: bool
    """Whether no cell is unknown."""
    doubts: dict[str, float]
    """What stood in the way in the unknown cells, by their share of the feasible volume."""
    regions: tuple[Region, ...]
    assumptions: Assumptions


def shared_features(session: Session, manifest: Manifest) -> dict[str, Feature]:
    """The columns that every chart ranges over."""
    features, charts = features_of(manifest), [own.chart for own in session.provers]
    names = [name for name in charts[0].axes if name in features and all(name in own.axes for own in charts)]
    return {name: features[name] for name in names if any(np.ptp(own.axes[name]) for own in charts)}


def answer_of(session: Session, manifest: Manifest) -> Answer:
    provers, weights = session.provers, session.weights
    proved, violated, idle = (weights @ np.array([own.statuses() for own in provers])).tolist()
    statuses = np.concatenate([own.partition.cells.status for own in provers])
    whole = bool(np.isin(statuses, (PROVED, INFEASIBLE)).all())
    proved, complete = 1.0 if whole else min(proved, _ALMOST_ALL), not (statuses == UNKNOWN).any()
    doubts = Counter[str]()
    for prover, weight in zip(provers, weights.tolist(), strict=True):
        cells = prover.partition.cells
        own = (cells.status == UNKNOWN) & (cells.doubt >= 0)
        sums = np.bincount(cells.doubt[own], prover.shares()[own], len(prover.loop.labels)) * weight
        doubts.update(
            {label: share for label, share in zip(prover.loop.labels, sums.tolist(), strict=True) if share}
        )
    violated = 1 - proved if complete else min(violated, 1 - proved)
    return Answer(
        proved,
        violated,
        max(1 - proved - violated, 0.0),
        min(idle, proved),
        1 - float(weights @ [own.survey[1] for own in provers])
        if any(own.survey[1] < 1 for own in provers)
        else 0.0,
        complete,
        dict(doubts.most_common()),
        tuple(_regions(session, shared_features(session, manifest))),
        _assumptions(session, manifest),
    )


def _regions(session: Session, features: dict[str, Feature]) -> list[Region]:
    boxes, doubtful, points = [], [], []
    for prover, weight in zip(session.provers, session.weights, strict=True):
        axes, cells = [list(prover.chart.axes).index(name) for name in features], prover.partition.cells
        places = np.flatnonzero(np.isin(cells.status, (UNKNOWN, VIOLATED)))[:, None], np.array(axes, np.int64)
        boxes.append(np.array(prover.chart.box[:2])[:, axes])
        doubtful.append(ends := np.array([cells.low[places], cells.high[places]]))
        # A face at the edge of its chart belongs to no settled cell, so a region must stop short of it.
        for own, edge, outwards in zip(ends, boxes[-1], (-_RIM, _RIM), strict=True):
            np.add(
                own, outwards * (np.abs(edge) + np.ptp(boxes[-1], axis=0) + 1e-6), out=own, where=own == edge
            )
        points.append(prover.survey[0][: int(4000 * weight), axes])
    box = np.array([np.min(boxes, axis=0)[0], np.max(boxes, axis=0)[1]])
    joined = np.concatenate(doubtful, axis=1)
    del ends, own, doubtful
    return safe_regions(features, box, joined, np.concatenate(points))


def _method(provers: list[Prover]) -> str:
    hindrances = [own.hindrance for own in provers]
    forwards, cause = "Sets of tests are run forwards", max(hindrances, key=bool)
    if all(hindrances):
        return f"{forwards}. Tables of safe gaps cannot help, as {cause}."
    partly = f" Some branches have none, as {cause}." * bool(cause)
    if any(own.awaits_tables and own.urgency > 0 for own in provers):
        partly += " The time ran out while tables were being prepared; give more --seconds in one go."
    return f"{forwards}. Where a table of safe gaps holds, the rest is proved backwards.{partly}"


def _assumptions(session: Session, manifest: Manifest) -> Assumptions:
    engine, ranged, pinned = session.rig.engine, dict[str, tuple[float, float]](), dict[str, float]()
    for chart in (own.chart for own in session.provers):
        for name, (low, high) in (chart.axes | {name: (at, at) for name, at in chart.fixed.items()}).items():
            least, most = ranged.get(name, (low, high))
            ranged[name] = min(low, least), max(high, most)
    for name in [name for name, (low, high) in ranged.items() if low == high]:
        at = ranged.pop(name)[0]
        # What one branch fixes may follow from the parameters in another.
        if all(np.allclose(own.chart.bounds.get(name, at), at) for own in session.provers):
            pinned[name] = at
    errors = (
        "for every sensor error within the bounds, at every step"
        if session.sensor_error
        else "with an ideal sensor"
    )
    chart = session.provers[0].chart
    ((place, number),) = chart.pinned.items()
    elsewhere = f" This covers {place} {number:g} alone, of the {chart.places} that fit." * (chart.places > 1)
    return Assumptions(
        claim="A test is feasible if `run` can draw it with these same options. "
        f"No feasible test of a proved cell fails a requirement or is an error, in any style, {errors}. "
        "Every feasible test of a violated cell breaks a requirement. "
        "That the scenario happens is tried, not proved." + elsewhere,
        requirements=tuple(session.rig.judge.requirements),
        model=(
            f"{manifest.driver_label} and the director, on Roadtest's kinematic bicycle model, "
            f"on {manifest.map}"
        ),
        driver_parameters=dict(manifest.driver_parameters),
        vehicle=asdict(manifest.fingerprint.vehicle),
        dt=engine.dt,
        horizon=round(max(own.loop.samples - 1 for own in session.provers) * engine.dt, 9),
        between_steps="Commands are held. Boxes are apart at both ends of a step by more than the hardest "
        "acceleration and turning can close in it. Other requirements are judged at the samples.",
        method=_method(session.provers),
        sensor_error=session.sensor_error,
        ranged=ranged,
        pinned=pinned,
    )
