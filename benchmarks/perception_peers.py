"""The peers of benchmarks/perception.py, from files to metrics. It runs this in each peer's own Python.

    python perception_peers.py motrics LABELS OUTPUT ROUNDS
    python perception_peers.py devkit REFERENCE.csv OUTPUT.csv ROUNDS

It prints the least seconds of a round, without the imports, and one figure to compare.
"""

import csv
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any


def motrics_on_kitti() -> Callable[[Path, Path], float]:
    """CLEAR, IDF1 and HOTA of cars and pedestrians; gives the true positives."""
    import motrics
    from motrics import kitti

    def score(labels: Path, output: Path) -> float:
        found = 0
        for file in sorted(labels.glob("*.txt")):
            (reference, regions), tracked = kitti.load_kitti_gt(file), kitti.load_kitti(output / file.name)
            for name in ("car", "pedestrian"):
                kept = kitti.preprocess_kitti(reference, tracked, name, ignore_regions=regions)
                found += motrics.evaluate(
                    motrics.Frames(*kept[:2]), motrics.Frames(*kept[2:])
                ).clear.num_matches
        return found

    return score


def devkit_on_tracks() -> Callable[[Path, Path], float]:
    """The tracking challenge's own steps, with every row a car; gives AMOTA."""
    import numpy as np
    from nuscenes.eval.common.config import config_factory
    from nuscenes.eval.tracking.data_classes import TrackingBox
    from nuscenes.eval.tracking.evaluate import TrackingEval
    from nuscenes.eval.tracking.loaders import interpolate_tracks

    settings = config_factory("tracking_nips_2019")

    def tracks(path: Path, scored: bool) -> dict[str, Any]:
        scenes: dict[str, Any] = defaultdict(lambda: defaultdict(list))
        scores = defaultdict(list)
        with path.open() as file:
            for row in csv.DictReader(file):
                x, y, z, ego_x, ego_y = (
                    float(row[name] or "inf") for name in ("x", "y", "z", "ego_x", "ego_y")
                )
                frame = scenes[row["log"]][int(row["timestamp_ns"])]
                if np.hypot(x - ego_x, y - ego_y) < settings.class_range["car"]:
                    box = TrackingBox(
                        "",
                        (x, y, z),
                        (1, 1, 1),
                        (1, 0, 0, 0),
                        tracking_id=row["track_id"],
                        tracking_name="car",
                    )
                    frame.append(box)
                    scores[row["log"], box.tracking_id].append(float(row["score"]) if scored else -1.0)
        for name, frames in scenes.items():
            for box in (box for boxes in frames.values() for box in boxes):
                box.tracking_score = np.mean(scores[name, box.tracking_id])
        return {
            name: interpolate_tracks(defaultdict(list, sorted(own.items()))) for name, own in scenes.items()
        }

    def score(reference: Path, output: Path) -> float:
        # Its constructor would load the nuScenes database, which these files are not part of.
        run = TrackingEval.__new__(TrackingEval)
        run.cfg, run.verbose, run.output_dir, run.render_classes = settings, False, None, None
        run.tracks_gt, run.tracks_pred = tracks(reference, False), tracks(output, True)
        return float(run.evaluate()[0].label_metrics["amota"]["car"])

    return score


if __name__ == "__main__":
    score, seconds = {"motrics": motrics_on_kitti, "devkit": devkit_on_tracks}[sys.argv[1]](), []
    for _ in range(int(sys.argv[4])):
        start = time.process_time()
        figure = score(Path(sys.argv[2]), Path(sys.argv[3]))
        seconds.append(time.process_time() - start)
    print(json.dumps([min(seconds), figure]))
