"""The order in which cells are tried."""

import numpy as np

from roadtest.methods.proof.cells import Cells, Partition
from roadtest.methods.proof.locating import locate
from roadtest.methods.proof.outlook import Outlook
from roadtest.methods.proof.sets.codes import PROVED, UNKNOWN

LOW, HIGH = np.array([0.0, 0.0, 5.0]), np.array([1.0, 1.0, 5.0])


def grid(side):
    steps = np.arange(side) / side
    low = np.array([(x, y, 5.0) for x in steps for y in steps])
    return Cells.of(low, low + np.array([1 / side, 1 / side, 0.0]), np.ones(len(low)))


def left_half_proved(careful):
    outlook, cells = Outlook(LOW, HIGH, np.random.default_rng(0)), grid(32)
    outlook.note(cells, cells.high[:, 0] <= 0.5, np.full(len(cells), careful))
    return outlook


def test_care_goes_to_cells_like_those_that_it_proved():
    outlook, cells = left_half_proved(careful=True), grid(32)
    near, far = cells.high[:, 0] < 0.4, cells.low[:, 0] > 0.6
    assert outlook.worth_care(cells)[near].all()
    assert 0 < outlook.worth_care(cells)[far].mean() < 0.1
    assert outlook.worth_care(grid(16)).mean() < 0.1
    favour = outlook.favour(cells)
    assert favour[near].min() == 1 and 0 < favour[far].min() <= favour[far].max() < 0.1
    assert not len(outlook.favour(cells[:0]))


def test_nothing_changes_while_plain_runs_do_the_proving():
    outlook, cells = left_half_proved(careful=False), grid(8)
    assert outlook.worth_care(cells).all() and (outlook.favour(cells) == 1).all()


def test_favoured_cells_come_first_and_the_rest_are_not_left_out():
    partition, order = Partition(LOW, HIGH, np.zeros(3, bool), np.ones(3, bool)), []

    def examine(cells):
        cells.status[:] = np.where(partition.volumes(cells) <= 1 / 256, PROVED, UNKNOWN)
        cells.urgency[:] = partition.volumes(cells)
        order.extend(cells.low[cells.status == PROVED, 0])
        return partition.widths(cells)

    while partition.urgency > 0:
        partition.refine(examine, lambda: 0.0, 8)
        partition.rank(lambda cells: np.where(cells.low[:, 0] < 0.5, 1.0, 1 / 16))
    assert max(order[:128]) < 0.5 and len(order) == 256
    assert (partition.cells.status == PROVED).all()
    assert (locate(partition.cells, grid(20).low) >= 0).all()
