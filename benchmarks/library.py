"""Each library scenario with the `reference` driver, end to end on one core, beside libsumo.

Arguments are OpenDRIVE files; without one, each scenario takes its built-in road.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import libsumo_peer

import roadtest


def measure(scenario: str, road: str | None, tests: int) -> tuple[float, float]:
    """Vehicle-steps a second, and the share of tests that happened or were cut short."""
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        result = roadtest.run(scenario, driver="reference", map=road, tests=tests, workers=1, out=out)
        rate = result.vehicle_steps / (time.perf_counter() - began)
        return rate, (result.happened + result.cut_short) / tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=[None])
    parser.add_argument("--tests", type=int, default=10_000)
    parser.add_argument("--only", nargs="+", default=list(roadtest.list().scenarios))
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for warm_up in ("cut_in", "interceptor_at_yield", "background_traffic"):
        measure(warm_up, None, 10)
    with libsumo_peer.sumo_running():
        for road in arguments.maps:
            print(f"{Path(road or 'built-in').name:24} times libsumo  happened")
            for scenario in arguments.only:
                peer = libsumo_peer.vehicle_steps_per_second(2, seconds=0.2)
                try:
                    rate, share = measure(scenario, road, arguments.tests)
                except roadtest.InputError:
                    print(f"{scenario:24} does not fit")
                else:
                    print(f"{scenario:24} {rate / peer:13.1f} {share:9.1%}", flush=True)


if __name__ == "__main__":
    main()
