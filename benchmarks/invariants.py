"""`prove_invariant` on published systems, and beside z3's unrolling. Times are processor time on one core.

Each proof is then held against simulated points.
"""

import argparse
import resource
import time
from functools import partial

import numpy as np
import z3
from proof import shares

from roadtest.methods.proof.invariant import System, settle_invariant

ACC_BOX, PLAIN, CHATTERING = ([40, 22, 20], [60, 28, 24]), (10, 2), (4, 1.2)
APEX_BOX = [0, 0, 0, 0, 0, 0, 11.1, 0, 0, 0, 0], [0, 0, 0.1, 0.5, 0, 0, 11.1, 0, 0, 0, 0]
APEX_DT, APEX_SPEED, APEX_LENGTH = 0.01, 11.11, 22.681867
clock = time.process_time


def small_acc(switch, d, v, w, where=np.where):
    wanted = where(d < switch[0] + switch[1] * v, 0.25 * (d - 5 - 1.4 * v) + 0.8 * (w - v), 0.5 * (30 - v))
    return d + 0.1 * (w - v), v + 0.1 * where(wanted < -4, -4, where(wanted > 2, 2, wanted)), w - 0.1


def apex(*state):
    """The APEX lane change, by Euler's method. The last four states are the reference's."""
    beta, r, psi, x, y, delta, v, gone, psi_d, x_d, y_d = state
    mass, inertia, stiffness, front, rear = 2273, 4423, 108000, 1.292, 1.515
    c, share = stiffness * (rear - front), np.minimum(gone / APEX_LENGTH, 1.0)
    r_d = APEX_SPEED * 0.033194 * 13.5 * share * (1 - share) * (1 - 2 * share)
    cos, sin = np.cos(psi_d), np.sin(psi_d)
    across, along = cos * (y_d - y) - sin * (x_d - x), cos * (x_d - x) + sin * (y_d - y)
    rates = (
        (c / (mass * v * v) - 1) * r + stiffness * (delta - 2 * beta) / (mass * v),
        (c * beta - stiffness * (front**2 + rear**2) * r / v + front * stiffness * delta) / inertia,
        *(r, v * np.cos(beta + psi), v * np.sin(beta + psi)),
        2 * across + 12 * (psi_d - psi) + 4 * (r_d - r) - 2 * delta,
        along + 10 * (APEX_SPEED - v),
        *(APEX_SPEED, r_d, APEX_SPEED * cos, APEX_SPEED * sin),
    )
    return tuple(own + APEX_DT * rate for own, rate in zip(state, rates, strict=True))


def network(layers, x, v):
    signal = np.stack([x, v], axis=-1)
    for weights in layers[:-1]:
        signal = np.maximum(signal @ weights + 0.1, 0)
    return x + 0.1 * v, v + 0.1 * (signal @ layers[-1] - x - v)


def above(least, d, v, w):
    return d - least


def clear_of(obstacle, *state):
    return np.maximum(state[4] - 3.7, obstacle - state[3])


def settle(system, box, seconds):
    began, (low, high) = clock(), np.array(box, dtype=float)
    return settle_invariant(system, low, high, seconds, 1, clock), clock() - began


def by_z3(steps, least, seconds, encoding):
    """In linear real arithmetic, with a variable for each state or with the terms nested."""
    began, solver, state, bad = clock(), z3.SolverFor("QF_LRA"), z3.Reals("d v w"), []
    solver.set(timeout=int(1000 * seconds))
    solver.add(*(z3.And(low <= own, own <= high) for own, low, high in zip(state, *ACC_BOX, strict=True)))
    for step in range(steps):
        state = small_acc(PLAIN, *state, z3.If)
        if encoding == "variables":
            named = z3.Reals(f"d{step} v{step} w{step}")
            solver.add(*(new == own for new, own in zip(named, state, strict=True)))
            state = named
        bad.append(state[0] <= least)
    solver.add(z3.Or(bad))
    return {"unsat": "proved", "sat": "violated"}.get(str(solver.check()), "timed out"), clock() - began


def systems(given):
    rng, (plain, chattering) = (
        np.random.default_rng(0),
        (partial(small_acc, own) for own in (PLAIN, CHATTERING)),
    )
    layers = [rng.normal(size=(2, 20)), rng.normal(size=(20, 20)) / 20**0.5, rng.normal(size=20) * 0.1]
    for name, system, box in (
        ("small ACC, d > 14.3", System(plain, partial(above, 14.3), 150), ACC_BOX),
        ("small ACC, d > 14.4", System(plain, partial(above, 14.4), 150), ACC_BOX),
        ("chattering, d > 11.2", System(chattering, partial(above, 11.2), 150), ACC_BOX),
        ("chattering, d > 11.3", System(chattering, partial(above, 11.3), 150), ACC_BOX),
        ("APEX, obstacle at 20 m", System(apex, partial(clear_of, 20), 310), APEX_BOX),
        ("APEX, obstacle at 15 m", System(apex, partial(clear_of, 15), 310), APEX_BOX),
        ("ReLU 2-20-20-1", System(partial(network, layers), lambda x, v: 2 - abs(x), 50), ([-1, -1], [1, 1])),
    ):
        (result, taken), (low, high), least = settle(system, box, given.seconds), np.array(box, float), np.inf
        for _ in range(-(-given.points // 10_000) if result.status == "proved" else 0):
            least = min(least, system.simulate(low + shares(rng, (10_000, len(low))) * (high - low))[0].min())
        assert least > 0
        print(
            f"{name}: {result.status} in {taken:.3f} s, {result.cells} cells ({result.proved:.1%}); "
            f"least margin simulated {least:.3f}",
            flush=True,
        )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def beside_z3(given):
    """z3 gets the better of its encodings. One that has timed out is not tried at greater depths."""
    encodings = ["variables", "nested"]
    by_z3(1, 14.3, 10, "nested")
    for steps in given.steps:
        system = System(partial(small_acc, PLAIN), partial(above, 14.3), steps)
        result, taken = min((settle(system, ACC_BOX, 60) for _ in range(3)), key=lambda own: own[1])
        theirs = {own: by_z3(steps, 14.3, given.seconds, own) for own in encodings}
        encodings = [own for own in encodings if theirs[own][0] != "timed out"]
        if not encodings:
            print(f"{steps} steps: {result.status} in {taken:.4f} s; z3 timed out")
            return
        assert all(theirs[own][0] == result.status for own in encodings)
        best = min(theirs[own][1] for own in encodings)
        print(
            f"{steps} steps: {result.status} in {taken:.4f} s; z3 in {best:.3f} s: {best / taken:.0f}x",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("systems", "z3"))
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--steps", type=int, nargs="*", default=[5, 10, 12, 15, 18, 20, 25, 30])
    arguments = parser.parse_args()
    settle(System(partial(small_acc, PLAIN), partial(above, 0), 1), ACC_BOX, 60)
    {"systems": systems, "z3": beside_z3}[arguments.part](arguments)
