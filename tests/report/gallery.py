"""A small result of every public function, from files in which every name is hostile."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import stats

import roadtest
from roadtest import perception
from tests.methods.proof.test_prove import for_rounds
from tests.methods.shadow.test_shadow import STOPS_IN_TIME, coast
from tests.perception.percept_scenes import relay, sequence
from tests.perception.scenes import track

MARKUP = "</script><!--<u>&amp;{{7}}[bold]"
FOLDER = "<u>it's $(here) \x1b[2J"
SCENARIO = f"""
scenario |{MARKUP}|:
    ego: vehicle
    |car {MARKUP}|: vehicle
    |speed {MARKUP}|: speed with:
        keep(it in [40kph..60kph])
    gap: length with:
        keep(it in [3m..40m])
    do |phase {MARKUP}|: parallel(duration: 2s):
        ego.drive() with:
            speed(|speed {MARKUP}|, at: start)
        |car {MARKUP}|.drive() with:
            position(gap, ahead_of: ego, at: start)
            lane(same_as: ego)
            speed(30kph)
    cover(|speed {MARKUP}|, unit: kph, range: [40..60], every: 5, text: "text {MARKUP}")
"""
QUICK = {"workers": 1, "dt": 0.1, "aftermath": 0.5}
_UNSEEDED = np.random.default_rng()


@roadtest.batched
def jittery(obs):
    return roadtest.Command(_UNSEEDED.normal(size=len(obs.speed)))


def blind(frame):
    if "list" not in frame.readings:
        raise ValueError(MARKUP)
    return relay(frame)


class Gallery:
    """Each is made when it is first asked for."""

    def __init__(self, folder):
        self.folder = folder / FOLDER
        self.folder.mkdir()
        self.scenario = self.folder / "<u>.osc"
        self.scenario.write_text(SCENARIO)
        self.log = self.folder / "<u>.csv"
        lead = STOPS_IN_TIME[1].with_columns(actor=pl.lit(f"={MARKUP}"))
        pl.concat([STOPS_IN_TIME[0], lead]).write_csv(self.log)
        self.made = {}

    def __getitem__(self, name):
        if name not in self.made:
            self.made[name] = RESULTS[name](self, self.folder / name)
        return self.made[name]

    @cached_property
    def exposure(self):
        (path := self.folder / "exposure.toml").write_text(
            'per_hour = 1\n[gap]\ndistribution = "uniform"\nloc = "3m"\nscale = "37m"\n'
        )
        return path

    @cached_property
    def traces(self):
        return roadtest.export(self["run"].out, traces=self.folder / "<u>traces.csv").traces

    def evaluation(self, out):
        seen = [row for own in range(12) for row in track(f"={MARKUP}{own}", range(12), 10 + 7 * own)]
        tables = (pl.DataFrame(own).with_columns(pl.lit(MARKUP).alias("class")) for own in (seen, seen[3:]))
        return perception.evaluate(*tables, set={"hardware.text": MARKUP}, out=out)

    def assessment(self, out):
        goal = f'[goal.own]\ntitle = "{MARKUP}"\nscenario = "{self.scenario.name}"\ntests = 20\n'
        goal += f'[goal.other]\nscenario = "{self.scenario.name}"\nstage = "faults"\ntests = 4\n'
        (plan := self.folder / "plan.toml").write_text(f'title = "{MARKUP}"\n{goal}')
        return roadtest.assess(plan, driver=coast, workers=1, out=out)

    def risk(self, out, scenarios=1):
        options = {
            "exposure": [self.exposure] * scenarios,
            "budget": 200,
            "method": "plain",
            "baseline": False,
        }
        return roadtest.risk(*[self.scenario] * scenarios, driver=coast, out=out, **options, **QUICK)


def _cars():
    return replace(sequence(6, ("list",)), name=MARKUP)


RESULTS = {
    "run": lambda own, out: roadtest.run(own.scenario, driver=coast, tests=40, out=out, **QUICK),
    "open_campaign": lambda own, out: roadtest.open_campaign(own["run"].out),
    "replay": lambda own, out: roadtest.replay(
        own["run"].out, own["run"].campaign.worst()[0].row["test"], driver=coast
    ),
    "falsify": lambda own, out: roadtest.falsify(own.scenario, driver=coast, budget=60, out=out, **QUICK),
    "triage": lambda own, out: roadtest.triage(own["run"].out, driver=coast, budget=30, workers=1, out=out),
    "mine": lambda own, out: roadtest.mine(own.scenario, own.traces, map="straight", out=out),
    "vary": lambda own, out: roadtest.vary(own["mine"].out, 0, tests=4, workers=1, out=out),
    "report": lambda own, out: roadtest.report(own["run"].out, own["mine"].out, out=out),
    "compare": lambda own, out: roadtest.compare(own["run"].out, own["falsify"].out, out=out),
    "flaky": lambda own, out: roadtest.flaky(
        own.scenario, driver=jittery, tests=1, repeats=2, out=out, **QUICK
    ),
    "prove": lambda own, out: roadtest.prove("lead_braking", dt=0.5, workers=1, out=out, **for_rounds(1)),
    "risk": Gallery.risk,
    "risk profile": lambda own, out: own.risk(out, scenarios=2),
    "assess": Gallery.assessment,
    "shadow": lambda own, out: roadtest.shadow(own.log, driver=coast, map="straight", out=out),
    "judge": lambda own, out: roadtest.judge(own.log, map="straight", table=out.with_suffix(".csv")),
    "kpi": lambda own, out: roadtest.kpi(own["run"].out, "measure.min_gap >= 2m"),
    "check": lambda own, out: roadtest.check(own.scenario, own.folder / "<u>absent.osc"),
    "export": lambda own, out: roadtest.export(own["run"].out, runs=out / "runs.csv", junit=out / "<u>.xml"),
    "list": lambda own, out: roadtest.list(),
    "init": lambda own, out: roadtest.init(out),
    "find_failure": lambda own, out: roadtest.find_failure(lambda x: x[:, 0], [-1], [1], budget=20),
    "estimate_probability": lambda own, out: roadtest.estimate_probability(
        lambda x: x[:, 0], [stats.norm()], budget=200
    ),
    "prove_invariant": lambda own, out: roadtest.prove_invariant(
        lambda x: (x / 2,), lambda x: x, [1], [2], steps=1
    ),
    "perception.evaluate": Gallery.evaluation,
    "perception.compare": lambda own, out: perception.compare(*[own["perception.evaluate"]] * 2),
    "perception.fit": lambda own, out: perception.fit(own["perception.evaluate"]),
    "perception.oracle": lambda own, out: perception.oracle(
        "kitti", "safety", set={"hardware.text": MARKUP}, page=own.folder / "oracle.html"
    ),
    "perception.stress": lambda own, out: perception.stress(
        _cars(), blind, fault=["lost", "late"], severity=1, out=out
    ),
    "perception.fidelity": lambda own, out: perception.fidelity(_cars(), _cars(), relay),
    "perception.with_faults": lambda own, out: perception.with_faults(_cars(), "lost"),
}
