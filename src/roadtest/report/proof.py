"""The page of a proof, and its words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from roadtest.campaign.campaign import Campaign
from roadtest.campaign.manifest import Manifest
from roadtest.methods.proof.answer import Answer, shared_features
from roadtest.methods.proof.locating import locate
from roadtest.methods.proof.prover import Prover
from roadtest.methods.proof.session import Session
from roadtest.methods.proof.sets.codes import PROVED, STATUSES, UNKNOWN, VIOLATED
from roadtest.methods.proof.sets.tape import Care
from roadtest.methods.triage.features import Feature, features_of
from roadtest.report.overview import Headline, simulated
from roadtest.report.packing import packed
from roadtest.report.page import assets, render
from roadtest.report.wording import command, count
from roadtest.road import corridors as table
from roadtest.scenario.model import length_of, width_of
from roadtest.scenario.routes import ORIGIN

_POINTS, _TUBES, _ROAD_POINTS, _NO_COLUMN = (
    30_000,
    3,
    400,
    ("start_position", "mean_acceleration", "end_speed"),
)
_PLANS = "and at 0 each acceleration, jerk or lane change of a plan that is neither asked for nor ranged over"


def portion(share: float) -> str:
    """Never rounded up to all, nor down to none."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{math.floor(1000 * share + 1e-9 * (share < 0.999)) / 10:g}%"


def notes(answer: Answer, campaign: Campaign) -> list[str]:
    found = []
    if errors := campaign.summary.verdicts["error"]:
        replay = command("replay", campaign.folder, campaign.runs.filter(verdict="error")["test"][0])
        found.append(f"{count(errors, 'simulated test')} ended in an error. The first: {replay}")
    if answer.not_happening:
        found.append(
            f"{portion(answer.not_happening)} is proved in cells where the scenario was not seen to happen."
        )
    if answer.infeasible:
        found.append(
            f"{portion(answer.infeasible)} of the parameters' box is infeasible, and is not proved. "
            "A --set into it may find tests with other plans, which need a proof of their own."
        )
    if answer.doubts:
        found.append(f"In doubt: {'; '.join(list(answer.doubts)[:3])}.")
    return found


def statement(answer: Answer, manifest: Manifest) -> dict[str, str]:
    """What was proved, by heading."""
    features, own = features_of(manifest), answer.assumptions
    ranged = [_between(features[name], *ends) for name, ends in own.ranged.items() if name in features]
    ranged += [
        f"{name[1:]} over its category's range"
        for name in own.ranged
        if name[1:] in features and name[0] == "#"
    ]
    pinned = [
        f"{name} {features[name].spoken(value)}"
        for name, value in own.pinned.items()
        if name in features and not name.endswith(_NO_COLUMN) and name.count(".") < 2
    ]
    errors = [
        f"{name} ±{bound:g} {'m' if name == 'gap' else 'm/s'}" for name, bound in own.sensor_error.items()
    ]
    return {
        "Claim": own.claim,
        "Requirements": ", ".join(own.requirements),
        "Model": f"{own.model}, in steps of {own.dt:g} s, to each test's end (at most {own.horizon:g} s)",
        **{name: simulated(manifest)[name] for name in ("Driver", "Vehicle")},
        "Between steps": own.between_steps,
        "Method": own.method,
        **({"Sensor error": ", ".join(errors)} if errors else {}),
        "Ranged over": ", ".join(ranged) or "nothing",
        "Pinned": ", ".join([*pinned, _PLANS]),
    }


def _between(feature: Feature, low: float, high: float) -> str:
    if low == high:
        return f"{feature.name} {feature.spoken(low)}"
    if feature.members:
        return f"{feature.name} {' or '.join(feature.members[int(low) : int(high) + 1])}"
    return f"{feature.name} {feature.number(low)} to {feature.spoken(high)}"


def headline(answer: Answer, counterexamples: Sequence[int]) -> Headline:
    safe = f"{portion(answer.proved)} of the feasible tests are proved safe"
    if answer.violated:
        return Headline("failed", "Violated", f"{safe}, and {portion(answer.violated)} are proved to fail.")
    if counterexamples:
        return Headline("failed", "Violated", f"Some simulated tests fail. {safe}.")
    return Headline(
        *(("passed", "Proved") if answer.proved == 1 else ("not_reached", "Incomplete")), f"{safe}."
    )


def proof_page(campaign: Campaign, session: Session, answer: Answer, counterexamples: Sequence[int]) -> str:
    manifest, features = campaign.manifest, shared_features(session, campaign.manifest)
    return render(
        "proof.html",
        _map(session, features) | {"tubes": _tubes(session.provers[int(session.weights.argmax())], features)},
        **assets(("page.css", "proof.css"), ("proof.js",)),
        manifest=manifest,
        answer=answer,
        headline=headline(answer, counterexamples),
        portion=portion,
        notes=notes(answer, campaign),
        conditions=statement(answer, manifest),
        replays=[command("replay", campaign.folder, test) for test in counterexamples[:3]],
    )


def _map(session: Session, features: dict[str, Feature]) -> dict[str, Any]:
    points, statuses, widths = [], [], np.zeros(len(features))
    for prover, weight in zip(session.provers, session.weights, strict=True):
        axes, cells = [list(prover.chart.axes).index(name) for name in features], prover.partition.cells
        own = prover.survey[0][: int(_POINTS * weight)]
        points.append(own[:, axes])
        statuses.append(cells.status[locate(cells, own)])
        widths += weight * prover.partition.widths(cells).mean(axis=0)[axes]
    listed, values = list(features.values()), np.concatenate(points).T
    return {
        "statuses": packed(np.concatenate(statuses), "<u1"),
        "axes": [
            {
                "name": listed[axis].name,
                "unit": listed[axis].spoken(0.0).partition(" ")[2] if not listed[axis].members else "",
                "members": listed[axis].members,
                "whole": bool(listed[axis].members) or listed[axis].column.kind == "integer",
                "values": packed(np.asarray(listed[axis].unit.from_si(values[axis]))),
            }
            for axis in np.argsort(widths, kind="stable").tolist()
        ],
    }


def _tubes(prover: Prover, features: dict[str, Feature]) -> list[dict[str, Any]]:
    """Of the largest cells of each kind."""
    cells, found, engine = prover.partition.cells, [], prover.rig.engine
    order = np.argsort(-prover.partition.volumes(cells) * (cells.happens >= 0), kind="stable")
    for status, most in ((PROVED, _TUBES), (VIOLATED, 1), (UNKNOWN, 1)):
        chosen = cells[order[cells.status[order] == status][:most]]
        if not len(chosen):
            continue
        # Over all of its lanes and places on the road, a tube would be a smear.
        pinned = [name == ORIGIN or name.endswith(".start_lane") for name in prover.chart.axes]
        chosen.low[:, pinned] = chosen.high[:, pinned] = prover.witnesses(chosen)[0][:, pinned]
        tubes = prover.loop.tubes(chosen.low, chosen.high, Care())
        # A cell that was proved backwards has sets that soon run through each other.
        lasts = prover.loop.doubted_at(chosen.low, chosen.high) if status == PROVED else [None] * len(chosen)
        for low, high, tube, last in zip(chosen.low, chosen.high, tubes, lasts, strict=True):
            known = np.isfinite(tube[:, :, :2]).all(axis=(1, 2, 3))
            places = tube[: int(np.append(known[:last], False).argmin()), :, :3]
            if not len(places):
                continue
            ends = dict(zip(prover.chart.axes, zip(low.tolist(), high.tolist(), strict=True), strict=True))
            narrowed = [
                _between(features[name], *own)
                for name, own in ends.items()
                if name in features and own != prover.chart.axes[name]
            ]
            sizes = [
                [prover.chart.bounds.get(size(name).name, (1.0, 1.0))[1] for size in (length_of, width_of)]
                for name in engine.names
            ]
            found.append(
                {
                    "title": f"{STATUSES[status]}: {', '.join(narrowed) or 'all tests'}",
                    **{"dt": engine.dt, "actors": engine.names, "ego": engine.ego, "sizes": sizes},
                    **{"places": packed(places), "lines": _road(prover), "backwards": last is not None},
                }
            )
    return found


def _road(prover: Prover) -> list[str]:
    """The lanes' edges, as x and y in turn."""
    lines = []
    for course in prover.loop.courses:
        rows = course.rows[:: -(-len(course.rows) // _ROAD_POINTS)] if len(course.rows) > 2 else course.rows
        centre, normal = rows[:, table.X] + 1j * rows[:, table.Y], 1j * np.exp(1j * rows[:, table.HEADING])
        for edge in range(course.lanes + 1):
            line = centre + normal * rows[:, table.FIRST_EDGE + edge]
            lines.append(packed(np.stack([line.real, line.imag], axis=1)))
    return lines
