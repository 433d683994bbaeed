"""The files that the manual's commands take for granted, each made when it is first named."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import roadtest
from tests.docs.reading import ROOT, blocks
from tests.formats.drives.test_ros import record
from tests.simulation.foreign import building

EXAMPLES, STARTER = ROOT / "examples", ROOT / "src/roadtest/library/starter"
TESTS = 12


class Project:
    def __init__(self, store, request):
        self._store, self._request = store, request

    def provide(self, name):
        """Puts the file or folder of that name here, if it is one of ours and is not here yet."""
        if name in MAKERS and not Path(name).exists():
            _copy(self.made(name), Path(name))

    def made(self, name):
        if not (path := self._store / name).exists():
            MAKERS[name](self, path)
        return path

    @property
    def data(self):
        return self._request.getfixturevalue("data")


def _copy(source, target):
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def _ours(source):
    return lambda project, path: _copy(source, path)


def _public(name):
    return lambda project, path: path.symlink_to((project.data / name).resolve(strict=True))


def _same_as(name):
    return lambda project, path: _copy(project.made(name), path)


def _folder_of(name):
    def make(project, path):
        source = project.data / name
        path.mkdir()
        shutil.copy(source, path)

    return make


def _text(text):
    return lambda project, path: path.write_text(text, encoding="utf-8")


def _campaign(**options):
    return lambda project, path: roadtest.run("cut_in", tests=TESTS, workers=1, out=path, **options)


def _logs(project, path):
    path.mkdir()
    roadtest.export(project.made("after"), traces=path / "drives.csv")


def _drive(project, path):
    """A plain table, in which the ego is number 12."""
    traces = roadtest.open_campaign(project.made("after")).traces([0])
    actor = 12 + (pl.col("actor") != "ego").cast(int)
    traces.select("time", "x", "y", "heading", "speed", "length", "width", actor=actor).write_csv(path)


def _track(project, path):
    roadtest.export(project.made("after"), xosc=path.with_name("xosc"), test=[0])
    shutil.copy(next(path.with_name("xosc").glob("*.xodr")), path)


def _regression(project, path):
    hunt = roadtest.falsify("cut_in", budget=100, workers=1, out=path.with_suffix(""))
    shutil.copy(hunt.out / "regressions" / path.name, path)


def _detections(shift):
    def make(project, path):
        """Twelve cars that drive away, for 2 s."""
        rows = [
            f"{frame},{frame / 10},{car},car,{x},{3 * (car % 3)},0,4,2,1.5,0,0.9"
            for frame in range(20)
            for car in range(1, 13)
            for x in [3 * car + frame / 4 + shift * (frame % 3 - 1)]
            if not shift or (frame + car) % 7
        ]
        path.mkdir()
        header = "frame,time,id,class,x,y,z,length,width,height,yaw,score"
        (path / "drive.csv").write_text("\n".join([header, *rows]), encoding="utf-8")

    return make


def _evaluation(reference, output, oracle):
    def make(project, path):
        lists = (project.made(own) if isinstance(own, str) else own for own in (reference, output))
        roadtest.perception.evaluate(*lists, oracle, out=path)

    return make


def _needing(build, *modules, gcc=True):
    def make(project, path):
        for module in modules:
            pytest.importorskip(module)
        if gcc and not shutil.which("gcc"):
            pytest.skip("gcc is not on PATH")
        build(path)

    return make


MAKERS = {
    "my.py": _ours(STARTER / "driver.py"),
    "my.osc": _ours(ROOT / "src/roadtest/library/scenarios/cut_in.osc"),
    "lead_brakes.osc": lambda project, path: path.write_text(dict(blocks(ROOT / "README.md"))[""]),
    "rules.stl": _text("keep_clear: always distance(ego, others) >= 2m\n"),
    "ego_collided_with_other.osc": _regression,
    **{own.name: _ours(own) for own in (EXAMPLES / "risk").iterdir() if own.suffix != ".md"},
    # Campaigns
    "night": _campaign(set={"gap": ("5m", "9m")}),
    "before": _campaign(driver="acc"),
    "after": _campaign(driver="reference"),
    "street": lambda project, path: roadtest.mine("cut_in", project.made("logs"), out=path),
    "track": lambda project, path: roadtest.mine("cut_in", project.made("logs"), platform="track", out=path),
    # Recorded drives
    "run7.csv": _drive,
    "track.xodr": _track,
    "logs": _logs,
    "drives": _same_as("logs"),
    "bag": _needing(record, "rosbags", gcc=False),
    "us101": _same_as("logs"),
    "USA_US101-4_1_T-1.xml.gz": _public("drives/commonroad/USA_US101-4_1_T-1.xml.gz"),
    # Foreign drivers
    "acc.fmu": _needing(lambda path: building.fmu(path, 2), "fmpy"),
    "policy.onnx": _needing(building.network, "onnx", "onnxruntime", gcc=False),
    "cruise": _needing(building.program),
    "bench": _same_as("cruise"),
    # Perception
    "labels": _detections(0),
    "detections": _detections(0.2),
    "other_results": _evaluation("labels", "detections", "nuscenes-detection"),
    "other_result": _evaluation(
        *(EXAMPLES / "perception" / name for name in ("reference.csv", "output.csv", "oracle.toml"))
    ),
    "label_02": _folder_of("perception/kitti/labels/0003.txt"),
    "my_tracker": _folder_of("perception/kitti/PC3T/0003.txt"),
    "2011_09_26_drive_0001_sync": _public("sensors/kitti-sequence"),
    "kitti_folder": _public("sensors/kitti-labelled"),
    "argoverse_log": _public("drives/argoverse2/7fab2350-7eaf-3b7e-a39d-6937a4c1bede"),
    **{
        name: _public(f"perception/nuscenes/{name}")
        for name in ("mini_annotations.csv.gz", "megvii_detections_2scenes.csv", "ego_poses_2scenes.csv")
    },
}
