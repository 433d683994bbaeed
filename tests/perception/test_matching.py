"""The kernels against SciPy, brute force and closed forms."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import sqrtm
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.distance import cdist, mahalanobis

import roadtest
from roadtest import InputError
from roadtest.perception.matching import candidates
from roadtest.perception.matching.assignment import heaviest
from tests.perception.scenes import counts, judged, random_lists, thing

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(1, 25), st.integers(1, 25), st.floats(0.05, 1), st.booleans())
def test_the_assignment_is_as_heavy_as_scipys(seed, rows, columns, density, ties):
    random = np.random.default_rng(seed)
    weights = (random.integers(0, 4, (rows, columns)) if ties else random.random((rows, columns))) * 1.0
    weights *= random.random((rows, columns)) < density
    row, column = (own.astype(np.int32) for own in np.nonzero(weights))
    chosen = heaviest(row, column, weights[row, column])
    assert len({*row[chosen]}) == len({*column[chosen]}) == len(chosen)
    assert weights[row, column][chosen].sum() == pytest.approx(weights[linear_sum_assignment(-weights)].sum())


def test_a_crowd_is_matched_as_scipy_matches_it_however_the_search_is_cut_up(monkeypatch):
    monkeypatch.setattr(candidates, "_AT_ONCE", 700)
    places = np.random.default_rng(1).uniform(0, 40, (2, 3, 500, 2))
    tables = [
        pl.DataFrame({"frame": np.repeat(range(3), 500), "x": own[..., 0].ravel(), "y": own[..., 1].ravel()})
        for own in places
    ]
    pairs = []
    for reference, output in zip(*places, strict=True):
        distance = cdist(reference, output)
        pairs += [
            own for own in distance[linear_sum_assignment(np.where(distance < 2, distance, 1e6))] if own < 2
        ]
    result = judged(*tables).overall
    assert (result.tp, result.motp) == (len(pairs), pytest.approx(np.mean(pairs)))


def measured(first, second, **sections):
    table = judged([first], [second], **sections).objects
    return table["overlap" if "overlap" in table.columns else "distance"][0]


def halfplanes(box):
    for turn, size in zip(box["heading"] + np.arange(4) * np.pi / 2, ("length", "width") * 2, strict=True):
        yield np.cos(turn), np.sin(turn), -np.cos(turn) * box["x"] - np.sin(turn) * box["y"] - box[size] / 2


@settings(max_examples=40)
@given(seeds)
def test_turned_boxes_overlap_as_qhull_says(seed):
    random = np.random.default_rng(seed)
    boxes = [
        thing(
            name,
            *random.uniform((499.7, -70.3), (500.3, -69.7)),
            heading=random.uniform(-7, 7),
            z=z,
            height=2.0,
        )
        | dict(zip(("length", "width"), random.uniform(1, 6, 2), strict=True))
        for name, z in (("r", 1.0), ("o", 1.5))
    ]
    planes = np.array([plane for box in boxes for plane in halfplanes(box)])
    area = ConvexHull(HalfspaceIntersection(planes, np.array([500.0, -70.0])).intersections).volume
    both = sum(box["length"] * box["width"] for box in boxes)
    assert measured(*boxes, distance={"function": "ground_iou"}) == pytest.approx(area / (both - area))
    assert measured(*boxes, distance={"function": "iou_3d"}) == pytest.approx(
        1.5 * area / (2 * both - 1.5 * area)
    )


@pytest.mark.parametrize("heading", [0.0, 0.7, np.pi / 2])
def test_equal_boxes_overlap_wholly(heading):
    boxes = (thing(name, 10, heading=heading) for name in "ro")
    assert measured(*boxes, distance={"function": "ground_iou"}) == pytest.approx(1)


@settings(max_examples=20)
@given(seeds)
def test_distances_between_distributions(seed):
    random = np.random.default_rng(seed)
    means, roots = random.normal(20, 1, (2, 2)), random.normal(0, 1, (2, 2, 2))
    first, second = roots @ roots.swapaxes(1, 2) + 0.01 * np.eye(2)
    boxes = [
        thing("a", *mean, var_x=own[0, 0], var_y=own[1, 1], cov_xy=own[0, 1])
        for mean, own in zip(means, (first, second), strict=True)
    ]
    spread = np.trace(first + second - 2 * sqrtm(sqrtm(first) @ second @ sqrtm(first)))
    truths = {
        "mahalanobis": mahalanobis(*means, np.linalg.inv(first + second)),
        "wasserstein": np.sqrt(np.sum((means[0] - means[1]) ** 2) + spread),
    }
    for function, truth in truths.items():
        assert measured(
            *boxes, probabilistic_distance={"function": function, "threshold": 99}
        ) == pytest.approx(truth)


def test_jiou_against_its_definition_and_its_limits():
    def jiou(second, reference_sigma, output_sigma):
        own = {"function": "jiou", "reference_sigma": reference_sigma, "output_sigma": output_sigma}
        return measured(thing("r", 10, heading=0.0), second, probabilistic_distance=own)

    moved = thing("o", 11, 0.4, heading=0.3)
    iou = measured(thing("r", 10), moved, distance={"function": "ground_iou"})
    assert jiou(moved, 0, 0) == pytest.approx(iou)
    assert jiou(moved, 0, 1e-4) == pytest.approx(iou, abs=0.03)
    assert jiou(thing("o", 10), 0.5, 0.5) == pytest.approx(1)

    # The definition, on a grid, with each distribution made by drawing boxes.
    random, (x, y) = np.random.default_rng(0), (own.ravel() for own in np.mgrid[5:17:0.2, -4:4:0.2])

    def density(box, sigma):
        dx, dy = (own[:, None] - random.normal(box[axis], sigma, 3000) for own, axis in ((x, "x"), (y, "y")))
        cos, sin = np.cos(box["heading"]), np.sin(box["heading"])
        return np.mean((abs(dx * cos + dy * sin) < 2.25) & (abs(dy * cos - dx * sin) < 0.9), axis=1)

    p, q = density(thing("r", 10), 0.3), density(moved, 0.6)
    truth = sum(1 / np.maximum(p / p[cell], q / q[cell]).sum() for cell in np.flatnonzero(p * q))
    assert jiou(moved, 0.3, 0.6) == pytest.approx(truth, abs=0.02)


def test_visible_share_of_a_wall_behind_a_wall():
    def visible(near):
        walls = [near, thing("far", 40, length=0.01, width=4.0, height=2.0)]
        return judged(walls, [], occlusion={"hidden": "count"}).objects["visible"].to_list()

    assert visible(thing("near", 20, 1.0, length=0.01, width=2.0, height=3.0)) == [1, 0.5]
    assert visible(thing("low", 20, length=0.01, width=9.0, height=1.7)) == [1, 1]
    assert visible(thing("high", 20, length=0.01, width=9.0, height=1.9)) == [1, 0]
    assert visible(thing("the ego itself", 0, kind="truck")) == [1, 1]


def test_distance_from_the_roads_of_a_map(data):
    areas = {"map": str(data / "drives/osi/straight_500m.xodr"), "max_road_distance": "20m"}
    result = judged(
        [thing("on", 100, 1), thing("near", 100, -20), thing("far", 100, 40), thing("past", 530, 0)],
        [],
        areas=areas,
    )
    assert result.objects["outcome"].to_list() == ["fn", "fn", "ignored", "ignored"]


def test_a_function_of_the_users(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def along(reference, output):\n    return abs(reference['x'] - output['x'])\n"
        "def broken(reference, output):\n    return reference['x'] * float('nan')\n"
    )
    lists = [thing("r", 10, 0)], [thing("o", 10.5, 30)]
    distance = {"function": f"{tmp_path}/mine.py:along", "threshold": 1}
    assert counts(judged(*lists, distance=distance)) == (1, 0, 0)
    assert counts(judged(*lists, distance=distance | {"search_radius": "5m"})) == (0, 1, 1)
    for name, message in (("broken", "returned NaN"), ("absent", "failed: KeyError")):
        with pytest.raises(InputError, match=message):
            judged(*lists, distance=distance | {"function": f"{tmp_path}/mine.py:{name}"})


CHOICES = {
    "distance.function": ["centre", "nearest_edge", "ground_iou"],
    "distance.velocity_penalty": [0, 0.01],
    "matching.algorithm": ["hungarian", "greedy", "greedy_by_score"],
    "matching.cardinality": ["1:1", "1:1", "1:n", "n:1", "n:n"],
    "tracks.unit": ["frame", "subsequence", "subsequence", "track"],
    "tracks.keep": ["last_partner", "previous_frame", "nothing"],
    "synchronization.fill_gaps": ["none", "linear"],
    "synchronization.interpolate": ["reference", "output"],
    "synchronization.overhang": ["count", "ignore"],
    "latency.delay": [0, 0.03, 0.1],
    "latency.initial_grace": [0, 0.2],
    "latency.final_grace": [0, 0.2],
    "gaps.tolerated_frames": [0, 1],
    "gaps.fragments": ["after_miss", "after_miss_or_absence"],
    "occlusion.hidden": [None, "count", "ignore"],
    "areas.range": [5, 18, 100],
    "areas.stage": ["reference", "before_matching", "after_matching"],
    "confidence.wrong_class": ["fn_and_fp", "flagged_tp"],
    "confidence.min_score": [0, 0.4, 2],
    "confidence.score": ["own", "track_mean"],
}
oracles = st.fixed_dictionaries({key: st.sampled_from(values) for key, values in CHOICES.items()})


def under(changes, reference, output):
    more = {"latency.clock": "output", "metrics.resamples": 20, "safety.assumed_ego_speed": 10}
    return roadtest.perception.evaluate(reference, output, set=changes | more, metric="all")


@settings(max_examples=60)
@given(seeds, oracles)
def test_under_any_oracle_the_table_the_counts_and_the_breakdowns_agree(seed, changes):
    result = under(changes, *random_lists(seed))
    table, (tp, fp, fn) = result.objects, counts(result)
    found = (
        table.filter(list="reference")["outcome"].to_list()
        + table.filter(list="output", outcome="fp")["outcome"].to_list()
    )
    assert [found.count(name) for name in ("tp", "fp", "fn", "ignored")] == [
        tp,
        fp,
        fn,
        result.overall.ignored_references,
    ]
    assert not table["item"].has_nulls()
    assert not table.filter(outcome="tp")["partner"].has_nulls()
    if changes["matching.cardinality"] == "1:1":
        assert table.filter(outcome="tp").height == 2 * tp
    for parts in (result.classes.values(), [own.overall for own in result.by_distance.values()]):
        assert tuple(sum(getattr(own, name) for own in parts) for name in ("tp", "fp", "fn")) == (tp, fp, fn)
    assert sum(sum(result.confusion[name].values()) for name in result.classes) == tp + fn
    overall = result.to_json()["overall"]
    assert all(0 <= (overall.get(name) or 0) <= 1 for name in ("recall", "idf1", "hota", "amota", "ap"))


@settings(max_examples=25)
@given(seeds, oracles)
def test_the_order_of_the_rows_does_not_matter(seed, changes):
    # With `last_partner`, two objects may claim the same output, and the first row gets it.
    changes |= {"tracks.keep": "previous_frame", "tracks.unit": "subsequence", "confidence.score": "own"}
    changes |= {"distance.function": "centre"}
    lists = random_lists(seed)
    shuffled = [own.sample(fraction=1, shuffle=True, seed=seed) for own in lists]
    first, second = (under(changes, *own).overall for own in (lists, shuffled))
    for name in ("tp", "fp", "fn", "id_switches", "frag", "hota", "idf1", "ospa"):
        assert getattr(first, name) == pytest.approx(getattr(second, name)), name


@settings(max_examples=15)
@given(seeds)
def test_a_list_in_ego_coordinates_gives_what_it_gives_in_the_world(seed):
    reference, output = random_lists(seed)
    turn, x, y = 0.5 + pl.col("time"), 300 + 8 * pl.col("time"), -40.0
    world = reference.with_columns(
        ego_x=x, ego_y=y, ego_heading=turn, heading=pl.col("heading") + turn,
        x=x + pl.col("x") * turn.cos() - pl.col("y") * turn.sin(),
        y=y + pl.col("x") * turn.sin() + pl.col("y") * turn.cos(),
    )  # fmt: skip
    rules = {"distance": {"function": "nearest_edge"}, "occlusion": {"hidden": "ignore"}}
    rules["fields_of_view"] = {"output": [{"range": 20, "opening": "20deg"}], "outside_output": "ignore"}
    in_both = pl.col("time").is_in(world["time"].implode())
    still, moving = (
        judged(reference, output.filter(in_both), **rules),
        judged(world, output.filter(in_both), transform={"output": "ego"}, **rules),
    )
    assert moving.objects["outcome"].equals(still.objects["outcome"])
    assert moving.objects["range"].to_numpy() == pytest.approx(still.objects["range"].to_numpy())
