"""Result files as programs really write them."""

import gzip
import json
import math

import polars as pl
import pytest

import roadtest
from roadtest import InputError

REFERENCE = pl.DataFrame(
    {"sample_token": ["s", "t"], "time": [0.0, 0.5], "id": "a", "class": "car", "x": 10.0, "y": 0.0}
)


def box(token, task="detection", **changes):
    return {
        "sample_token": token,
        "translation": [10, 0, 1],
        "size": [2, 4, 1.5],
        "rotation": [0.8, 0, 0, 0.6],
        "velocity": [3, 4],
        f"{task}_name": "car",
        f"{task}_score": 0.5,
    } | changes


def result(task="detection", **changes):
    first = box("s", task, tracking_id=7)
    return json.dumps({"results": {"s": [first], "t": [first | {"sample_token": "t"} | changes]}})


@pytest.fixture
def evaluate(tmp_path):
    def run(text, name="result.json"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
        return roadtest.perception.evaluate(REFERENCE, tmp_path / name)

    return run


@pytest.mark.parametrize("velocity", [None, [None, None], [math.nan, math.nan]])
def test_an_unknown_velocity_may_be_written_in_any_way(evaluate, velocity):
    overall = evaluate(result(velocity=velocity)).overall
    assert (overall.tp, overall.velocity_error) == (2, 5)


def test_a_result_may_be_compressed(evaluate):
    assert evaluate(result(), "result.json.gz").overall.tp == 2


@pytest.mark.parametrize("name", [7, 7.0, "7"])
def test_an_id_may_be_text_or_a_number(evaluate, name):
    assert evaluate(result("tracking", tracking_id=name)).overall.id_switches == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (result().replace('"t"', '"s"'), "the key 's' stands twice"),
        (result(sample_token="s"), "box 1 of sample 't' has the sample_token 's'"),
        (result("tracking", tracking_id=None), "box 1 of sample 't' has the tracking_id null"),
        (result(translation=[math.nan, 0, 0]), r"box 1 of sample 't' has the translation \[NaN, 0, 0\]"),
        (result(detection_score=[0.5]), r"has the detection_score \[0.5\]"),
        (result(detection_name=3), "has the detection_name 3"),
        (result(rotation=[0, 0, 0, 0]), "four zeros"),
        (result(rotation=[0, 0, 0.6, 0.8]), "on its side or upside down"),
        (result(size=[-1, 4, 1]), "result.json: box 2 of the file: width is -1"),
        ('{"results": {"s": null}}', "sample 's' is not a list"),
        ("[]", "no object 'results'"),
    ],
)
def test_a_fault_is_named_with_its_place(evaluate, text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text)


def test_the_task_is_told_although_the_first_box_lacks_its_class(evaluate):
    with pytest.raises(InputError, match="has no tracking_name"):
        evaluate(result("tracking").replace("tracking_name", "name", 1))


@pytest.mark.parametrize(("text", "message"), [("[\n{},]", r"json:2:\d: not valid"), ("[NaN]", "holds NaN")])
def test_a_broken_table_is_explained(tmp_path, text, message):
    for name in ("scene", "sample_annotation"):
        (tmp_path / f"{name}.json").write_text(text)
    with pytest.raises(InputError, match=message):
        roadtest.perception.evaluate(tmp_path, REFERENCE)
