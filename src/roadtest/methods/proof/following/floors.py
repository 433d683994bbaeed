"""The gap from which a user's requirements hold, by the two speeds. No table of safe gaps lies below it."""

from collections.abc import Generator
from itertools import pairwise

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.methods.proof.following.ceilings import PADDING, Ceilings
from roadtest.methods.proof.loop.conditions import Probe
from roadtest.methods.proof.loop.lag import Lag

_HIGHEST, _HALVINGS = 400.0, 10


def floor_of(probe: Probe, ceilings: Ceilings, lag: Lag) -> Generator[None, None, Floats]:
    """At the corners of the ceilings' tiles, and bilinear in between. It yields between parts of the work."""
    edges = np.indices(ceilings.shape).reshape(2, 1, -1) + np.array([[0], [1]])
    lead, own = np.maximum(edges * ceilings.spacing + np.array([[-PADDING], [PADDING]]), 0.0)
    reals = [lag.real(0.0 * own, own, np.array(shares)[:, None]) for shares in pairwise(lag.shares)]
    # In square roots, as a short gap needs to be known best.
    roots = np.full(own.shape[1], _HIGHEST**0.5)
    for halving in range(1, _HALVINGS + 1):
        yield
        tried = roots - _HIGHEST**0.5 / 2**halving
        holds = [probe.holds(tried * tried + further[0], speeds, lead) for further, speeds in reals]
        roots = np.where(np.all(holds, axis=0), tried, roots)
    beyond_all = max(probe.longest, _HIGHEST) + 1
    gaps = np.where(roots < _HIGHEST**0.5, roots * roots, beyond_all).reshape(ceilings.shape)
    around = np.pad(gaps, 1)
    return np.asarray(np.max([around[1:, 1:], around[1:, :-1], around[:-1, 1:], around[:-1, :-1]], axis=0))
