"""libsumo on the simulator workload, used in its fastest way: cars re-added, and plain getters."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import libsumo
import sumolib

STEPS, DT, LANES = 400, 0.05, 3


@contextmanager
def sumo_running() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        nodes, edges, network, types = (
            Path(folder, name) for name in ("nod.xml", "edg.xml", "net.xml", "add.xml")
        )
        nodes.write_text('<nodes><node id="a" x="0" y="0"/><node id="b" x="5000" y="0"/></nodes>')
        edges.write_text(f'<edges><edge id="road" from="a" to="b" numLanes="{LANES}" speed="40"/></edges>')
        types.write_text(
            '<additional><vType id="car" carFollowModel="IDM"/><route id="route" edges="road"/></additional>'
        )
        convert = [sumolib.checkBinary("netconvert"), "-n", nodes, "-e", edges, "-o", network]
        subprocess.run(convert, check=True, capture_output=True)
        quiet = ["--no-step-log", "--no-warnings", "--xml-validation", "never"]
        libsumo.start(["sumo", "-n", str(network), "-a", str(types), "--step-length", str(DT), *quiet])
        try:
            yield
        finally:
            libsumo.close()


def vehicle_steps_per_second(cars: int, seconds: float) -> float:
    vehicle, step = libsumo.vehicle, libsumo.simulationStep
    position, angle, speed = vehicle.getPosition, vehicle.getAngle, vehicle.getSpeed
    names, done, began = [f"car{index}" for index in range(cars)], 0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        for index, name in enumerate(names):
            # The first two share a lane, so that two cars are a leader and a follower too.
            lane, place = index // 2 % LANES, 100 + 60 * (index % 2 + index // (2 * LANES) * 2)
            vehicle.add(name, "route", "car", departLane=str(lane), departPos=str(place), departSpeed="20")
            vehicle.setLaneChangeMode(name, 0)
        for _ in range(STEPS):
            step()
            for name in names:
                position(name), angle(name), speed(name)
        assert vehicle.getIDCount() == cars
        for name in names:
            vehicle.remove(name)
        done += STEPS * cars
    return done / (time.perf_counter() - began)
