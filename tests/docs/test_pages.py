"""Every `roadtest` command and Python block of the manual runs, page by page and in order."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from functools import partial, reduce
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
import typer

import roadtest
from roadtest.api.assessing import assessment
from roadtest.cli.main import app
from roadtest.core.statuses import FELL_SHORT, NO_VERDICT, OK
from roadtest.simulation import pacing
from tests.docs.project import EXAMPLES, TESTS, Project
from tests.docs.reading import ROOT, blocks, commands, invoke
from tests.simulation.foreign.test_real_time import Clock

# test_tutorial.py follows the tutorial, at its full size.
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(EXAMPLES.rglob("README.md")))
    if page.name != "tutorial.md"
    and any(kind == "python" or (kind == "sh" and "roadtest " in text) for kind, text in blocks(page))
]
ONLY_PARSED = {
    "run cut_in --driver my.py:drive --tests 100000 --ray local": "starts a cluster, "
    "as test_clusters.py does",
    "run cut_in --driver my.py:drive --tests 10000000 --ray 10.0.0.5:6379 --out night": "needs a cluster",
    "run cut_in --simulator carla --simulator-param address=HOST:2000 --sensor cameras.toml": (
        "needs a CARLA server"
    ),
}
MOST = {
    "run": {"tests": TESTS, "workers": 1},
    "vary": {"tests": TESTS, "workers": 1},
    "falsify": {"budget": 10, "workers": 1},
    "triage": {"budget": 10, "workers": 1},
    "flaky": {"tests": 1, "repeats": 2, "workers": 1},
    "prove": {"seconds": 0.05, "workers": 1},
    "risk": {"budget": 200, "workers": 1},
    "assess": {"workers": 1},
    "perception.stress": {"frames": 2, "search_budget": 0, "workers": 1},
    "perception.fidelity": {"frames": 2},
}
NEED_THEIR_BUDGET = ("prove", "risk", "assess")
TROUBLE = r"^error:|Traceback|^  error +[1-9]|ended as error|happened in 0\.$"
EXTRAS = {"sumo": "libsumo", "metadrive": "metadrive", "crash.mcap": "mcap"}


def _within(most, function, *arguments, **options):
    if options.get("simulator") in EXTRAS:
        most = most | {"tests": 1}
    if "search_budget" in most:
        options["severity"] = options.get("severity") or [1]
    scaled = {
        name: own if options.get(name) is None else min(own, options[name]) for name, own in most.items()
    }
    return function(*arguments, **options | scaled)


def _at_the_start(text):
    """Campaigns and sequences are short, so take their first test and their first frames."""
    return re.sub(r"@\ds\.\.\ds", "@0s..0.2s", text.replace("1234", "0"))


def _first_goal(plan):
    """With few tests. The other goals are read and checked, but not run."""
    goal = plan.goals[0]
    if goal.goals:
        return replace(plan, goals=(_first_goal(goal),))
    return replace(plan, goals=(replace(goal, terms=goal.terms.model_copy(update={"tests": TESTS})),))


@pytest.fixture
def project(tmp_path, tmp_path_factory, request, monkeypatch):
    """A scratch folder with the examples, in which all budgets are small."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "examples")
    recorded = Path("examples/sensors/busy_road.osc")
    recorded.write_text(recorded.read_text().replace("duration: 20s", "duration: 0.3s"))
    monkeypatch.setattr(pacing, "time", Clock())
    for name, most in MOST.items():
        function = reduce(getattr, name.split("."), roadtest)
        monkeypatch.setattr(f"roadtest.{name}", partial(_within, most, function))
    read_plan = assessment.read_plan
    monkeypatch.setattr(assessment, "read_plan", lambda path: _first_goal(read_plan(path)))
    (store := tmp_path_factory.getbasetemp() / "manual").mkdir(exist_ok=True)
    return Project(store, request)


def _run(words, project):
    if shlex.join(words[1:]) in ONLY_PARSED:
        return
    assert not {"--ray", "carla"} & set(words), "List it in ONLY_PARSED: tests reach no other machine."
    for before, word in pairwise(words):
        if word in EXTRAS and not find_spec(EXTRAS[word]):
            pytest.skip(f"{EXTRAS[word]} is not installed")
        if before not in ("--out", "--xosc", "--platform"):
            project.provide(Path(word.removeprefix("exec:").split()[0].partition(":")[0]).name)
    words, target = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    done = invoke([_at_the_start(word) for word in words])
    said = f"{shlex.join(words)}\n{done.output}"
    assert done.exit_code in (OK, FELL_SHORT, *[NO_VERDICT] * (words[1] in NEED_THEIR_BUDGET)), said
    assert not re.search(TROUBLE, done.output, re.MULTILINE), said
    if target:
        Path(target).write_text(done.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_a_page_runs(page, project):
    names = {"__name__": "manual"}
    for kind, text in blocks(ROOT / page):
        if kind == "python":
            for name in re.findall(r'"([\w.-]+)/?"', text):
                project.provide(name)
            exec(compile(_at_the_start(text), page, "exec"), names)
        for words in commands(text) if kind == "sh" else ():
            if words[0] == "cd":
                os.chdir(words[1])
            elif words[0] == "roadtest":
                _run(words, project)


@pytest.mark.parametrize("line", ONLY_PARSED)
def test_a_command_that_cannot_run_here_has_real_options(line):
    assert any(f"roadtest {line}" in (ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    name, *words = shlex.split(line)
    parsed = typer.main.get_command(app).commands[name].make_context(name, words)
    assert list(parsed.params["sources"]) == ["cut_in"]
