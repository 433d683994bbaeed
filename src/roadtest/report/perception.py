"""The page of a perception evaluation, and that of an oracle's card."""

from typing import Any

import polars as pl

from roadtest.perception.checklist.card import Card, undeclared
from roadtest.perception.checklist.items import CHECKLIST
from roadtest.perception.evaluation import Evaluation
from roadtest.report import perception_tables as tables
from roadtest.report.page import assets, render
from roadtest.report.perception_frames import viewer_data
from roadtest.report.wording import count

_MOST_SEQUENCES = 200


def evaluation_page(evaluation: Evaluation) -> str:
    summary, oracle, scene = evaluation.with_intervals, evaluation.oracle, evaluation.judgement.scene
    classes, open_items = tables.by_class(summary), undeclared(oracle)
    bands = {
        f"{name}, {band}" if len(classes) > 1 else band: scores
        for name in classes
        for band, own in evaluation.by_distance.items()
        if (scores := own.classes.get(name, own.overall)).gt + scores.fp
    }
    sequences = sorted(
        evaluation.by_sequence.items(), key=lambda pair: -pair[1].overall.fn - pair[1].overall.fp
    )
    worst = {name: own.overall for name, own in sequences[:_MOST_SEQUENCES]} if len(sequences) > 1 else {}
    headline = ("recall", "precision", "mota", "hota", "amota", "map", "nds", "rss_misses", "rss_ghosts")
    return perception_page(
        "perception.html",
        data=viewer_data(evaluation),
        evaluation=evaluation,
        card=Card((oracle,)),
        tiles={
            tables.title(name): tables.cell(name, summary.overall)
            for name in headline
            if summary.overall.defined(name) is not None
        },
        conditions={
            "Reference": f"{evaluation.reference.source} ({count(evaluation.reference.table.height, 'row')})",
            "Output": f"{evaluation.output.source} ({count(evaluation.output.table.height, 'row')})",
            "Judged": f"{count(len(scene.frames), 'frame')} in {count(len(scene.sequences), 'sequence')}",
            "Oracle": f"{oracle.name}\n{oracle.description}".strip(),
            "Fingerprint": evaluation.fingerprint,
            "Undeclared": ", ".join(CHECKLIST[name].title.lower() for name in open_items) or "nothing",
            "Intervals": evaluation.interval_method,
        },
        reasons=_reasons(evaluation),
        main=tables.scores_table("Class", classes, tables.MAIN),
        safety=tables.scores_table("Class", classes, tables.SAFETY),
        by_distance=tables.scores_table("Range", bands, f"{tables.MAIN} position_error"),
        confusion=tables.confusion_table(evaluation),
        sensitivity=tables.sensitivity_table(evaluation.known_sensitivity),
        more={title: tables.scores_table("Class", classes, names) for title, names in tables.MORE.items()}
        | {
            "At the score with the best MOTA": tables.best_mota_table(summary),
            "Sequences, those with the most errors first": tables.scores_table(
                "Sequence", worst, tables.MAIN
            ),
        },
    )


def card_page(card: Card) -> str:
    conditions = {f"{number}. {own.name}": own.fingerprint for number, own in enumerate(card.oracles, 1)}
    return perception_page("perception_oracle.html", data=None, card=card, conditions=conditions)


def _reasons(evaluation: Evaluation) -> list[dict[str, Any]]:
    keys = [pl.col(name).cast(pl.String) for name in ("outcome", "list", "item", "reason")]
    counts = evaluation.objects.group_by("outcome", "list", "item", "reason").len().with_columns(keys)
    counts = counts.filter(pl.col("outcome") != "tp")
    return counts.sort("outcome", "len", "reason", "list", descending=[False, True, False, False]).to_dicts()


def perception_page(template: str, *styles: str, data: dict[str, Any] | None, **values: Any) -> str:
    scripts = ("elements.js", *("perception_view.js", "perception.js") * bool(data))
    return render(template, data, **assets(("page.css", "perception.css", *styles), scripts), **values)
