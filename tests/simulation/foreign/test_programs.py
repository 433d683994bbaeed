import shlex
import shutil
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.core.errors import InputError
from tests.simulation.foreign.building import Cruise

TEXT_DRIVER = """
import os, signal, sys, time
print("roadtest 1\\ninputs {inputs}\\noutputs {outputs}\\nnumbers text\\n{more}ready", flush=True)
for line in sys.stdin:
    if line.startswith("begin"):
        count, first = int(line.split()[1]), True
    if line.startswith("step"):
        rows = [list(map(float, next(sys.stdin).split())) for _ in range(count)]
        if first and max(row[0] for row in rows) > {limit}:
            {fault}
        first = False
        answers = [" ".join(map(repr, [0.0, *row[1:]])) for row in rows]
        print("commands", *answers, "end", sep="\\n", flush=True)
"""


def script_in(folder, inputs="speed", outputs="acceleration", limit=1e9, fault="pass", more=""):
    """A program that holds its speed, and gives back its other inputs as signals."""
    text = TEXT_DRIVER.format(inputs=inputs, outputs=outputs, limit=limit, fault=fault, more=more)
    (file := folder / "my driver.py").write_text(text, encoding="utf-8")
    return "exec:" + shlex.join([sys.executable, "-S", "-E", str(file)])


@pytest.fixture
def script(tmp_path):
    return partial(script_in, tmp_path)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The rows of a program without a fault, and the ego's first speed in each."""
    folder = tmp_path_factory.mktemp("sound")
    result = roadtest.run("lead_braking", driver=script_in(folder), tests=3, workers=1, out=folder / "out")
    return result.runs, result.campaign.traces().filter(actor="ego", time=0)["speed"]


@pytest.mark.parametrize("name", ["cruise", "fmi2.fmu", "fmi3.fmu"])
def test_the_same_law_drives_as_in_python_to_the_bit(run, built, name, monkeypatch, tmp_path):
    options = {"tests": 40, "driver_param": {"time_gap": "1200ms"}}
    monkeypatch.chdir(built)
    result, expected = run("cut_in", driver=name, **options), run("cut_in", driver=Cruise, **options)
    assert not result.errors
    assert result.runs.equals(expected.runs)
    monkeypatch.chdir(tmp_path)
    assert roadtest.replay(result.out, 7).identical
    assert roadtest.open_campaign(result.out).traces().equals(expected.campaign.traces())


@pytest.mark.parametrize("name", ["cruise", "fmi3.fmu"])
def test_workers_falsify_and_shadow(run, built, name, tmp_path):
    driver, expected = str(built / name), run("lead_braking", driver=Cruise, tests=600)
    assert run("lead_braking", driver=driver, tests=600, workers=2).runs.equals(expected.runs)
    roadtest.export(expected.out, traces=(log := tmp_path / "log.csv"), test=[0, 1])
    found, shadowed = [], []
    for own in (driver, Cruise):
        out = tmp_path / str(len(found))
        found.append(roadtest.falsify("lead_braking", driver=own, budget=30, workers=1, out=out).robustness)
        shadow = roadtest.shadow(log, driver=own, map="straight", ego="ego", out=out / "shadow")
        shadowed.append((shadow.events, shadow.seconds))
    assert found[0] == found[1]
    assert shadowed[0] == shadowed[1] and shadowed[0][1] > 5


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "driver crashed with signal SIGSEGV\nat 0 s"),
        ("sys.exit('no more')", "driver ended with exit status 1\nat 0 s:\nno more"),
        ("print('hello')", "driver broke the protocol where 'commands' was due\nat 0 s:\nit wrote 'hello'"),
        ("print('error no lock', flush=True)", "driver reported: no lock\nat 0 s"),
        ("os.close(1); time.sleep(60)", "driver closed its standard output\nat 0 s"),
        (
            "time.sleep(60)",
            "driver hung: it did not return within the limit of 2 s (--driver-timeout)\nat 0 s",
        ),
    ],
)
def test_a_fault_costs_only_its_test(run, script, sound, fault, reason):
    expected, starts = sound
    runs = run(
        "lead_braking", driver=script(limit=starts.median(), fault=fault), tests=3, driver_timeout=2
    ).runs
    assert runs.filter(verdict="error").select("test", "reason").rows() == [(starts.arg_max(), reason)]
    assert runs.filter(starts < starts.max()).equals(expected.filter(starts < starts.max()))


def test_objects_come_nearest_first_and_are_padded(run, script):
    inputs = "speed objects.x[1..3] objects.y[1..3] objects[3].present lane.number route.curvature[10] time"
    driver = script(inputs, "acceleration x1 x2 x3 y1 y2 y3 third lane bend time")
    traces = run("cut_out", driver=driver, tests=2).campaign.traces()
    ego = traces.filter(actor="ego").drop_nulls("signal.x1")
    pairs = traces.filter(pl.col("actor") != "ego").join(ego, on=["test", "time"], suffix="0")
    apart = np.hypot(pairs["x"] - pairs["x0"], pairs["y"] - pairs["y0"])
    apart = pairs.with_columns(d=apart).group_by("test", "time").agg(pl.col("d").sort()).sort("test", "time")
    apart = np.array(apart["d"].to_list())
    seen = np.hypot(*(ego.select(f"signal.{axis}1", f"signal.{axis}2").to_numpy() for axis in "xy"))
    np.testing.assert_allclose(seen, np.minimum(apart, 200), atol=1e-6)
    assert ego.select("signal.x3", "signal.third", "signal.bend").unique().rows() == [(200, 0, 0)]
    assert (ego["signal.time"] == ego["time"]).all() and (ego["signal.lane"] == 4 + ego["lane"]).all()


def test_a_batch_larger_than_a_pipe_may_be_answered_as_it_is_read(run, write):
    text = """
        import sys
        source, sink = sys.stdin.buffer, sys.stdout.buffer
        print("roadtest 1\\ninputs random[1..64]\\noutputs acceleration", *range(63), "\\nready", flush=True)
        for line in source:
            if line.startswith(b"begin"):
                count = int(line.split()[1])
                continue
            sink.write(b"commands\\n")
            for _ in range(count):
                sink.write(source.read(512))
            sink.write(b"end\\n")
            sink.flush()
        """
    driver = "exec:" + shlex.join([sys.executable, "-S", str(write("echo.py", text))])
    assert not run("lead_braking", driver=driver, tests=400, batch_size=400, dt=0.5).errors


def test_a_program_for_one_test_at_a_time_gets_no_more(run, script):
    assert not run(
        "cut_in", driver=script(more="batch 1\\n", limit=-1, fault="assert count == 1"), tests=3
    ).errors


def test_the_fingerprint_is_of_the_content(run, built, tmp_path, script, write):
    copy = shutil.copy(built / "cruise", tmp_path / "copy")
    out = run("cut_in", driver=str(built / "cruise"), tests=2).out
    assert run("cut_in", driver=str(copy), tests=2, out=out).tests == 2
    copy.write_bytes(copy.read_bytes() + b"\0")
    with pytest.raises(InputError, match="driver"):
        run("cut_in", driver=str(copy), tests=2, out=out)
    write("gains.txt", "1")
    out = run("cut_in", driver=(driver := script(more="file gains.txt\\n")), tests=2).out
    write("gains.txt", "2")
    with pytest.raises(InputError, match="driver"):
        run("cut_in", driver=driver, tests=2, out=out)


def test_no_shell_reads_the_command(run, script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not run("cut_in", driver=script() + " $(touch made) > made", tests=1).errors
    assert not (tmp_path / "made").exists()


def test_bad_input_is_refused_before_any_test(run, script, write):
    def refused(driver, words, **options):
        with pytest.raises(InputError, match=words):
            run("cut_in", driver=str(driver), **options)

    refused(script("lead.gab"), "Did you mean 'lead.gap'")
    refused(script("objects.x[0]"), r"\[1\] to \[64\]")
    refused(script(outputs="throttle"), "no output 'acceleration'")
    refused(script(more="colour red\\n"), "it wrote 'colour red'")
    refused(script(), "no parameter 'gain'", driver_param={"gain": 1})
    refused("exec:echo roadtest 2", "version '2'")
    refused("exec:false", "exit status 1")
    refused("exec:no-such-program", "there is no program")
    refused("exec:'open", "is no command")
    refused("./missing", "no such file")
    refused(source := write("cruise.c", "int main;"), "Build it")
    source.chmod(0o755)
    refused(source, "could not be started")


def test_a_crash_that_does_not_come_again_is_counted(run, script, tmp_path):
    once = f"os.path.exists(own := {str(tmp_path / 'crashed')!r}) or (os.mkdir(own), os._exit(7))"
    result = run(
        "cut_in", driver=script(limit=-1, fault=once), tests=4, set={"test.style": "calm"}, aftermath=0
    )
    assert result.campaign.manifest.repetition.mishaps == 1
