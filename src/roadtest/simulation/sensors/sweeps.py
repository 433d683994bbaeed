"""One test of a batch: the truth around its ego, and a lidar's sweeps with their faults."""

from typing import TYPE_CHECKING

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.motion import heights
from roadtest.motion.categories import CATEGORIES
from roadtest.perception.cuboids import cuboids
from roadtest.perception.faults.definition import Fault
from roadtest.perception.faults.injection import Injector
from roadtest.perception.percepts import (
    Cloud,
    Frame,
    Objects,
    Reading,
    Sample,
    Sensor,
    mounted,
    moved,
    turned,
)
from roadtest.simulation.sensors import chance, rays, view
from roadtest.simulation.sensors import layout as at
from roadtest.simulation.sensors.stepping import ROUNDING
from roadtest.simulation.sensors.suite import values_of

if TYPE_CHECKING:
    from roadtest.simulation.sensors.running import Perceiving

HEIGHTS = np.array([heights.HEIGHTS[name] for name in CATEGORIES])
"""By a category's number."""


class Viewpoint:
    """The ego of one test in a batch."""

    def __init__(self, batch: "Perceiving", test: int) -> None:
        self.batch, self.test, world = batch, test, batch.world
        self.others = np.delete(np.arange(batch.others + 1), world.ego)
        read = variables_from({name: column[test] for name, column in batch.rows.items()})
        self.categories = np.array([evaluate(own.category, read) for own in batch.actors], np.int64)[
            self.others
        ]

    def pose(self, step: int) -> Floats:
        x, y, heading = self.batch.world.states[: view.SPEED, step, self.batch.world.ego, self.test]
        return mounted((x, y, 0.0), turned(heading))

    def truth(self, step: int) -> Objects:
        world, others, test = self.batch.world, self.others, self.test
        x, y, heading, speed = world.states[: view.SPEED + 1, step, :, test][:, others]
        objects = {
            "id": np.array(self.batch.scene.trace.actors)[others],
            "class": np.array(list(CATEGORIES))[self.categories],
            "x": x,
            "y": y,
            "z": HEIGHTS[self.categories] / 2,
            "length": world.length[others, test],
            "width": world.width[others, test],
            "height": HEIGHTS[self.categories],
            "heading": heading,
            "vx": speed * np.cos(heading),
            "vy": speed * np.sin(heading),
        }
        return moved(objects, np.linalg.inv(self.pose(step)))

    def settings(self, index: int) -> Floats:
        return np.asarray(at.of_test(self.batch.design.settings, self.test)[index])

    def sensor(self, index: int) -> Sensor:
        """As a percept sequence declares it. A sensor that is no lidar gives a list of objects."""
        model, test = self.batch.suite.sensors[index], self.test
        own = values_of({key: model.knobs[key] for key in ("x", "y", "z", "yaw")}, self.batch.rows, test + 1)
        mounting = mounted((own[key][test] for key in "xyz"), turned(own["yaw"][test]))
        return Sensor(model.name, "lidar" if model.kind == "lidar" else "objects", mounting)


class Lidar:
    """One in one test. Its samples are to be taken in their order."""

    def __init__(self, viewpoint: Viewpoint, index: int) -> None:
        batch, test = viewpoint.batch, viewpoint.test
        self._viewpoint, self._index, self.sensor = viewpoint, index, viewpoint.sensor(index)
        faults = [
            Fault(plan.kind, severity, self.sensor.name, start, end)
            for plan, (start, end, severity, target) in zip(
                batch.suite.faults, batch.design.faults[test].tolist(), strict=True
            )
            if index in plan.targets[int(target)] and start < end
        ]
        self._injector = Injector(faults, int(batch.design.keys[test]))

    def sweep(self, step: int, truth: Objects) -> tuple[Reading, Integers]:
        """Without faults, and with the number of returns from each object."""
        viewpoint, world = self._viewpoint, self._viewpoint.batch.world
        with np.errstate(over="ignore"):
            key = chance.draw(viewpoint.batch.design.keys[viewpoint.test], chance.SWEEP, step, self._index, 0)
        points, beams, struck = rays.cast(
            viewpoint.batch.suite.sensors[self._index].scan,
            viewpoint.settings(self._index),
            self.sensor.position[2],
            cuboids(truth),
            world.states[view.HEADING, step, world.ego, viewpoint.test],
            key,
        )
        returns = np.bincount(struck - rays.GROUND, minlength=len(viewpoint.others) + 1)[1:]
        return Cloud(self.sensor, step * world.dt, points, {"beam": beams}), returns

    def sample(self, step: int) -> Sample:
        """What arrives at this step. The truth, as of the sweep, has the column `points`."""
        viewpoint, name = self._viewpoint, self.sensor.name
        taken = max(step - int(np.ceil(viewpoint.settings(self._index)[at.LATENCY] - ROUNDING)), 0)
        truth = viewpoint.truth(taken)
        cloud, returns = self.sweep(taken, truth)
        time = round(step * viewpoint.batch.world.dt, 9)
        frame = Frame(time, {name: self.sensor}, {name: cloud}, viewpoint.pose(taken))
        return self._injector(Sample(frame, truth | {"points": returns}))
