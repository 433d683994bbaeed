"""Each input gives a result or a located message. benchmarks/fuzzing does this at length."""

import random

import pytest

from benchmarks.fuzzing import readers, sizes
from benchmarks.fuzzing.harness import outcome
from roadtest import InputError

SHARE = dict.fromkeys(readers.KINDS, 3) | {"language": 30, "formula": 100, "scenario": 1}


@pytest.mark.parametrize("name", sizes.REFUSED)
def test_input_past_a_limit_is_refused_before_any_work(name, tmp_path):
    assert outcome(*sizes.make(name, tmp_path)) == "refused"
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", readers.KINDS)
def test_random_input(kind, tmp_path):
    for number in range(SHARE[kind]):
        (folder := tmp_path / str(number)).mkdir()
        path = readers.make(kind, folder, None, random.Random(f"{kind}-{number}"))
        assert outcome(kind, path) in ("result", "refused")


def test_a_heap_of_actors_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: each actor is within reach"):
        readers.read(*sizes.make("heap of actors", tmp_path))
