"""The campaign's report, and the page of one replayed test."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from roadtest.campaign.campaign import Campaign, Replay
from roadtest.campaign.compliance import Course
from roadtest.campaign.courses import stored_courses
from roadtest.core.text import shortened
from roadtest.core.version import VERSION
from roadtest.methods.triage.kinds import read_kinds
from roadtest.report import overview, requirements, wording
from roadtest.report.coverage import fitted, item_data
from roadtest.report.replays import replay_data
from roadtest.report.survey import survey

_FOLDER = Path(__file__).parent
_MINED_SHOWN = 20
_STYLES = ("page.css", "coverage.css", "player.css", "charts.css")
_SCRIPTS = tuple(
    f"{name}.js"
    for names in ("elements controls coverage", "motion scene plots courses player", "map kpis progress")
    for name in names.split()
)


def campaign_page(campaign: Campaign) -> str:
    summary, manifest, worst = campaign.summary, campaign.manifest, _shown(campaign)
    charts = survey(campaign)
    return render_with_replays(
        "campaign.html",
        campaign,
        zip(worst, stored_courses(campaign.store, [own.row for own in worst]), strict=True),
        {"items": fitted(map(item_data, summary.items)), **charts},
        summary=summary,
        headline=overview.campaign_headline(campaign),
        why=overview.chief_reason(campaign),
        steered=overview.STEERED.get(manifest.method),
        verdicts=overview.verdict_shares(summary.verdicts),
        requirements=requirements.counts(summary, charts["bounded"]),
        near_misses=overview.near_misses(campaign),
        kinds=read_kinds(campaign),
        conditions=overview.conditions(campaign),
    )


def _shown(campaign: Campaign) -> list[Replay]:
    """The worst tests. A mined campaign has every trace, and its occurrences are worth seeing anyway."""
    worst = campaign.worst()
    known = {own.row["test"] for own in worst}
    others = [test for test in range(min(campaign.summary.tests, _MINED_SHOWN)) if test not in known]
    if not (campaign.ledger and others):
        return worst
    runs = campaign.select_runs(others[: _MINED_SHOWN - len(worst)])
    traces = campaign.traces(runs["test"]).partition_by("test", as_dict=True)
    return worst + [campaign.replay_of(row, traces[row["test"],]) for row in runs.rows(named=True)]


def replay_page(
    campaign: Campaign,
    replay: Replay,
    driver: str,
    identical: bool,
    courses: Sequence[Course] = (),
    findings: Sequence[str] = (),
) -> str:
    """`driver` drove this replay, and `identical` says whether that gave the recorded trace.

    `findings` say what its perception did to it.
    """
    return render_with_replays(
        "replay.html",
        campaign,
        [(replay, courses)],
        {"items": []},
        row=replay.row,
        driver=driver,
        identical=identical,
        findings=findings,
        conditions=overview.conditions(campaign),
    )


def render_with_replays(
    template: str,
    campaign: Campaign,
    replays: Iterable[tuple[Replay, Sequence[Course]]],
    data: dict[str, Any],
    **values: Any,
) -> str:
    def command(name: str, *arguments: object) -> str:
        return wording.command(name, campaign.folder, *arguments)

    own = {
        "folder": wording.word_of(campaign.folder),
        "noun": "occurrence" if campaign.ledger else "test",
        "replays": [replay_data(campaign, *replay) for replay in replays],
    }
    return render(
        template,
        data | own,
        manifest=campaign.manifest,
        mined=bool(campaign.ledger),
        command=command,
        **values,
    )


def render(template: str, data: dict[str, Any] | None, **values: Any) -> str:
    """`data` is for the page's script."""
    page = templates().get_template(template).render(data=data, **values)
    # A file name that is not UTF-8 reaches us with lone surrogates, which cannot be written.
    return page.encode(errors="backslashreplace").decode()


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes longer than rendering, so it is kept where the package can be written to."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        bytecode_cache=_CompiledTemplates(str(_FOLDER / "__pycache__"), f"{VERSION}-%s.jinja"),
    )
    environment.filters.update(count=wording.count, share=wording.share, verdict=wording.verdict)
    environment.filters.update(breakable=_breakable, shortened=shortened)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(assets(_STYLES, _SCRIPTS))
    return environment


def _breakable(name: object) -> Markup:
    """A long name, which may be wrapped after its dots, slashes and underscores."""
    return Markup(re.sub(r"(?<=[_./])(?=[A-Za-z])", "<wbr>", escape(name)))


def assets(styles: tuple[str, ...], scripts: tuple[str, ...]) -> dict[str, Markup]:
    """The values for `render` that give a page these files of `static`, and let it use nothing else."""
    style, script = static_text(styles), static_text(scripts)
    policy = (
        f"default-src 'none'; style-src {hash_source(style)}; script-src {hash_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}


def static_text(names: tuple[str, ...]) -> str:
    return "\n".join((_FOLDER / "static" / name).read_text(encoding="utf-8") for name in names)


def hash_source(text: str) -> str:
    """What lets a Content-Security-Policy allow this inline text and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
