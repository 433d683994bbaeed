"""nuScenes: its tables of labels, and its samples."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.objects import ObjectList
from roadtest.formats.delimited import reading
from roadtest.formats.tables import quaternion_angles

LABELS = "sample_annotation.json"
_NUMBERS = pl.List(pl.Float64)
VECTORS = {
    "translation": ("x", "y", "z"),
    "size": ("width", "length", "height"),
    "rotation": ("qw", "qx", "qy", "qz"),
}


def unpacked(table: pl.DataFrame, vectors: dict[str, tuple[str, ...]], path: Path) -> pl.DataFrame:
    for name, parts in vectors.items():
        if (wrong := table[name].list.len().fill_null(0) != len(parts)).any():
            raise InputError(
                f"the {name} of entry {wrong.arg_true()[0] + 1} is not {len(parts)} numbers",
                Location(str(path)),
                f"Write it as [{', '.join(parts)}].",
            )
    return table.with_columns(
        pl.col(name).list.get(place).alias(part)
        for name, parts in vectors.items()
        for place, part in enumerate(parts)
    ).drop(list(vectors))


def _locate_fault(path: Path) -> None:
    """Polars is the faster reader, but does not say in words what is wrong."""
    remedy = "A table of nuScenes is a list of records in strict JSON."

    def refuse(constant: str) -> None:
        raise InputError(f"it holds {constant}, which JSON does not allow", Location(str(path)), remedy)

    try:
        json.loads(path.read_text(encoding="utf-8-sig"), parse_constant=refuse)
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno)
        raise InputError(f"not valid JSON: {error.msg}", place, remedy) from error


def read_tables(folder: Path) -> ObjectList:
    """The ego's poses are those of the lidar's key frames, if their tables are there."""

    def table(name: str, texts: str, **others: Any) -> pl.DataFrame:
        with reading(path := folder / f"{name}.json"):
            try:
                read = pl.read_json(path, schema=dict.fromkeys(texts.split(), pl.String) | others)
            except pl.exceptions.PolarsError:
                _locate_fault(path)
                raise
        return unpacked(read, {key: VECTORS[key] for key in others if key in VECTORS}, path)

    def looked_up(column: pl.Expr, name: str, value: str = "name") -> pl.Expr:
        known = table(name, f"token {value}")
        return column.replace_strict(known["token"], known[value], default=None)

    scenes = table("scene", "token name")
    samples = table("sample", "token scene_token", timestamp=pl.Int64).select(
        "token",
        sequence=looked_up(pl.col("scene_token"), "scene").cast(pl.Categorical),
        time=pl.col("timestamp") * 1000,
    )
    counts = {"num_lidar_pts": pl.Float64, "num_radar_pts": pl.Float64}
    labels = table(
        LABELS[:-5],
        "sample_token instance_token",
        **dict.fromkeys(VECTORS, _NUMBERS),
        **counts,
        attribute_tokens=pl.List(pl.String),
    )
    attribute = pl.col("attribute_tokens").list.first()
    labels = labels.select(
        *(*VECTORS["translation"], *VECTORS["size"]),
        looked_up(looked_up(pl.col("instance_token"), "instance", "category_token"), "category")
        .cast(pl.Categorical)
        .alias("class"),
        *[looked_up(attribute, "attribute").alias("attribute")]
        if (folder / "attribute.json").is_file()
        else [],
        token="sample_token",
        id=pl.col("instance_token").cast(pl.Categorical),
        heading=quaternion_angles()["heading"],
        points=pl.col("num_lidar_pts") + pl.col("num_radar_pts").fill_null(0),
    ).with_row_index("line", 1)
    if labels["points"].null_count() == labels.height:
        labels = labels.drop("points")
    poses = None
    if (folder / "ego_pose.json").is_file() and (folder / "sample_data.json").is_file():
        sweeps = table(
            "sample_data", "sample_token ego_pose_token calibrated_sensor_token", is_key_frame=pl.Boolean
        )
        sensor = looked_up(pl.col("calibrated_sensor_token"), "calibrated_sensor", "sensor_token")
        lidar = sweeps.filter("is_key_frame", looked_up(sensor, "sensor", "channel") == "LIDAR_TOP")
        places = table("ego_pose", "token", translation=_NUMBERS, rotation=_NUMBERS).with_columns(
            **quaternion_angles()
        )
        poses = (
            lidar.join(places, left_on="ego_pose_token", right_on="token")
            .join(samples, left_on="sample_token", right_on="token")
            .select("sequence", "time", pl.col("x", "y", "z", "heading", "pitch", "roll").name.prefix("ego_"))
        )
    source = str(folder / LABELS)
    return ObjectList(
        at_samples(labels, samples, source),
        str(folder),
        tuple(scenes["name"]),
        "world",
        samples,
        True,
        poses,
        files=(source,),
    )


def at_samples(table: pl.DataFrame, samples: pl.DataFrame | None, source: str) -> pl.DataFrame:
    """With each row's `token` exchanged for its sample's sequence and time."""
    if samples is None or "token" not in samples.columns:
        raise InputError(
            "these rows have sample tokens and no time, and the reference has no tokens to look them up",
            Location(source),
            "Give nuScenes' tables as the reference, or a table with sample_token and a time stamp.",
        )
    token = pl.col("token").cast(pl.String)
    known = samples.select(token, "sequence", "time").unique("token")
    placed = (
        table.drop("sequence", strict=False)
        .with_columns(token)
        .join(known, "token", "left", maintain_order="left")
    )
    if placed["time"].has_nulls():
        raise InputError(
            f"the reference has no sample '{placed.filter(pl.col('time').is_null())['token'][0]}'",
            Location(source),
            "Give the tables of the split that these results are for.",
        )
    return placed.drop("token")
