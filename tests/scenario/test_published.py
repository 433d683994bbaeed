"""Every file of the public collection: it parses or not as its index says, and runs or is refused."""

import csv

import pytest

from roadtest.core.errors import InputError
from roadtest.language.loading import check_syntax


@pytest.fixture(scope="module")
def index(data):
    with (data / "scenarios" / "index.csv").open(encoding="utf-8") as lines:
        return [row | {"file": data / "scenarios" / row["path"]} for row in csv.DictReader(lines)]


def test_only_the_invalid_files_have_a_syntax_error(index):
    refused = set()
    for row in index:
        try:
            check_syntax(row["file"])
        except InputError as error:
            refused |= {row["path"]} if error.location.line else set()
    assert refused == {row["path"] for row in index if row["valid_syntax"] == "false"}


def test_driving_scenarios_happen_or_are_refused_at_a_line(index, play):
    for row in (row for row in index if row["is_driving_scenario"] == "true"):
        if row["path"].startswith(("roadlogic", "scena/", "osc2checker")) and "must-fail" not in row["note"]:
            assert play(row["file"]).reached >= 0.95, row["path"]
        else:
            with pytest.raises(InputError) as caught:
                play(row["file"])
            assert caught.value.location.line, row["path"]
