"""Oracle files, cards, fingerprints and the folders of results."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

import roadtest
from roadtest import InputError
from roadtest.library.oracles import presets
from roadtest.perception.checklist.items import CHECKLIST, SECTIONS
from roadtest.perception.checklist.values import LabelFilter, LabelledArea, Region
from tests.perception.scenes import random_lists, thing

ROOT = Path(__file__).parents[2]


def load(source, **changes):
    return roadtest.perception.oracle(source, **changes).oracles[0]


@pytest.fixture
def written(tmp_path):
    def write(text, name="mine.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", presets())
def test_a_preset_printed_as_one_file_is_the_same_oracle(command, written, name):
    assert load(written(command("oracle", name, "--toml").stdout)).fingerprint == load(name).fingerprint
    card = json.loads(command("oracle", name, "--json").stdout)
    assert card["undeclared"] == (["hardware", "labelling", "transform"] if name == "safety" else [])


def test_the_card_has_the_papers_fifteen_items_and_shows_what_is_undeclared(command, written):
    text = command("oracle", written('[hardware]\ntext = "RTK-GNSS"\n[distance]\nthreshold = "150cm"')).stdout
    assert re.findall(r"IV-\w+", text) == [
        f"IV-{part}{n + 1}" for part, count in zip("ABC", (8, 4, 3), strict=True) for n in range(count)
    ]
    assert (text.count("UNDECLARED"), "RTK-GNSS" in text, "threshold = 1.5" in text) == (13, True, True)


def test_two_cards_show_where_they_differ(command):
    card = json.loads(
        command("oracle", "nuscenes-tracking", "nuscenes-tracking-leaderboard", "--json").stdout
    )
    assert (card["same"], card["differences"]) == (False, ["synchronization", "metrics"])


def test_the_fingerprint_follows_the_decisions_and_not_the_spelling(written):
    same = [
        "",
        "# a comment\nname = 'other'",
        "[distance]\nthreshold = '200cm'",
        "[metrics]\nfamilies = ['ap']",
    ]
    other = ["[distance]\nthreshold = 2.1", "[hardware]\ntext = 'a drone'", "[gaps]\ntolerated_frames = 1"]
    assert len({load(written(text)).fingerprint for text in same}) == 1
    assert len({load(written(text)).fingerprint for text in same + other}) == 4
    with_code = written("[distance]\nfunction = 'mine.py:f'\nthreshold = 1")
    assert (
        len({load(written(code, "mine.py") and with_code).fingerprint for code in ("f = min", "f = max")})
        == 2
    )


def test_inherited_words_are_marked_when_their_decision_changes():
    assert (
        "before a change of fill_gaps"
        in load("nuscenes-tracking", set="synchronization.fill_gaps=none").synchronization.text
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[distance]\n\ntreshold = 1",
            r"mine.toml:3:1: unknown key 'distance.treshold'\nDid you mean 'threshold'",
        ),
        ("# [ocllusion]\n[ocllusion]", r"mine.toml:2:2: unknown key 'ocllusion'\nDid you mean 'occlusion'"),
        (
            "[areas]\nno_test = [{polygn = []}]",
            r":2:13: unknown key 'areas.no_test.polygn'\nDid you mean 'polygon'",
        ),
        ("[distance]\nthreshold = '2s'", ":2:1: distance.threshold: '2s' measures time, not length"),
        ("[distance]\nthreshold = nan", ":2:1: distance.threshold: .*finite"),
        ("[distance]\nfunction = 'center'", "Did you mean 'centre'"),
        ("[distance]\nfunction = 'image_iou'\nthreshold = 50", ":3:1: .*at most 1"),
        ("[distance]\nfunction = 'none.py:f'", "there is no file 'none.py'"),
        ("[distance]\nclass_penalty = 1", "it needs confidence.wrong_class"),
        ("[fields_of_view]\noutput = [{opening = 120}]", "opening: .*less than or equal"),
        ("[fields_of_view]\noutside_output = 'ignore'", "give that field"),
        ("extends = 'kitti'\n[areas]\nrange = {cra = 50}", "'cra' is not among labelling.classes"),
        (
            "[[labelling.filters]]\nreason = 'x'\nwhen = 'os.system(1)'",
            "is not a column, a comparison and a number",
        ),
        ("extends = 'mine.toml'", "extends itself"),
        ("extends = 'kiti'", "Did you mean 'kitti'"),
        ("[distance\n", r"mine.toml:1:\d+: not valid TOML"),
    ],
)
def test_a_wrong_oracle_is_refused_at_its_place(written, text, message):
    with pytest.raises(InputError, match=message):
        load(written(text))


def test_the_manual_names_every_key():
    manual, oracle = (ROOT / "docs/perception-oracles.md").read_text(), load("kitti")
    models = [*(type(getattr(oracle, name)) for name in SECTIONS), Region, LabelFilter, LabelledArea]
    assert [key for model in models for key in model.model_fields if f"`{key}`" not in manual] == []
    assert all(item.code in manual for item in CHECKLIST.values())


def test_results_of_different_oracles_do_not_compare(tmp_path, command):
    reference, output = random_lists(1)

    def folder(name, *lists, **changes):
        return roadtest.perception.evaluate(*lists, out=tmp_path / name, **changes).report.parent

    base, better = folder("base", reference, output), folder("better", reference, reference)
    run = command("compare", base, better, "--json")
    assert (run.exit_code, json.loads(run.stdout)["overall"]["recall"][1]) == (0, 1)
    run = command("compare", base, folder("looser", reference, output, set={"distance.threshold": 4}))
    assert (run.exit_code, "different oracles" in run.stdout, "differ in: distance." in run.stdout) == (
        3,
        True,
        True,
    )
    run = command("compare", base, folder("fewer", reference[1:], output))
    assert (run.exit_code, "different references" in run.stdout) == (3, True)
    assert command("compare", base, tmp_path).exit_code == 2


def test_a_folder_takes_the_same_evaluation_again_and_no_other(tmp_path):
    lists = random_lists(1)
    for _ in range(2):
        result = roadtest.perception.evaluate(*lists, out=tmp_path)
    before = (tmp_path / "result.json").read_text()
    with pytest.raises(InputError, match="another oracle"):
        roadtest.perception.evaluate(*lists, "safety", out=tmp_path)
    assert (tmp_path / "result.json").read_text() == before
    assert (
        json.loads(before)["fingerprint"] == load(tmp_path / "oracle.toml").fingerprint == result.fingerprint
    )
    assert pl.read_parquet(tmp_path / "objects.parquet").height == sum(own.height for own in lists)


def test_the_table_keeps_users_text_from_being_a_formula_and_spares_the_inputs(tmp_path):
    pl.DataFrame([thing("=1+1", 10)]).write_csv(labels := tmp_path / "labels.csv")
    roadtest.perception.evaluate(labels, labels, objects=tmp_path / "objects.csv")
    assert pl.read_csv(tmp_path / "objects.csv")["id"].to_list() == ["'=1+1"] * 2
    with pytest.raises(InputError, match="one of the inputs"):
        roadtest.perception.evaluate(labels, labels, objects=labels)


def test_the_example(command):
    folder = ROOT / "examples/perception"
    run = command(
        "evaluate",
        "--reference",
        folder / "reference.csv",
        "--output",
        folder / "output.csv",
        "--oracle",
        folder / "oracle.toml",
        "--json",
    )
    result = json.loads(run.stdout)
    assert (run.exit_code, result["oracle"]["undeclared"], result["notes"]) == (0, [], [])
    assert result["classes"]["pedestrian"]["rss_misses"] > 0


@pytest.mark.parametrize("change", ["name.x=1", "threshold=1", "distance.threshold=near", "gaps.tolerate=1"])
def test_a_wrong_change_is_refused(command, change):
    run = command("oracle", "kitti", "--set", change)
    assert (run.exit_code, run.stderr.startswith("error: --set: ")) == (2, True)
