"""Small scenes, written as rows."""

import numpy as np
import polars as pl

import roadtest

SIZES = {
    "car": (4.5, 1.8, 1.5),
    "truck": (12.0, 2.5, 3.5),
    "cyclist": (1.8, 0.6, 1.7),
    "pedestrian": (0.6, 0.6, 1.7),
}


def thing(name, x, y=0.0, kind="car", time=0.0, **more):
    size = dict(zip(("length", "width", "height"), SIZES[kind], strict=True))
    return {
        "time": float(time),
        "id": name,
        "class": kind,
        "x": float(x),
        "y": float(y),
        "heading": 0.0,
        **size,
        **more,
    }


def track(name, times, x=20.0, speed=0.0, **more):
    return [thing(name, x + speed * time, time=time, **more) for time in times]


def judged(reference, output, oracle=None, **sections):
    """`sections` are those of an oracle, as dictionaries."""
    changes = {f"{section}.{key}": value for section, own in sections.items() for key, value in own.items()}
    tables = [
        own if isinstance(own, pl.DataFrame) else pl.DataFrame(own, infer_schema_length=None)
        for own in (reference, output)
    ]
    return roadtest.perception.evaluate(*tables, oracle, set=changes)


def counts(result):
    return result.overall.tp, result.overall.fp, result.overall.fn


def verdicts(result, name):
    """The outcome and the deciding item of an object, in each of its frames."""
    return result.objects.filter(id=name).select("outcome", "item").rows()


def random_lists(seed, frames=12, objects=6, classes=("car", "truck")):
    """Crowded tracks, and an output with noise, misses, ghosts, switches and wrong classes."""
    random = np.random.default_rng(seed)
    reference, output = [], []
    for number in range(objects):
        place, velocity = random.uniform((10, -4), (22, 4)), random.normal(0, 2, 2)
        kind, heading, name = str(random.choice(classes)), random.uniform(-3, 3), f"o{number}"
        first = random.integers(0, frames // 2)
        for frame in range(first, random.integers(first + 1, frames + 1)):
            x, y = place + velocity * frame / 10
            if random.random() > 0.1:
                reference.append(thing(f"r{number}", x, y, kind, frame / 10, heading=heading))
            name += "'" * (random.random() < 0.15)
            for copy in range(random.choice(3, p=(0.2, 0.65, 0.15))):
                seen = kind if random.random() > 0.1 else str(random.choice(classes))
                dx, dy, turn = random.normal(0, (0.8, 0.8, 0.2))
                output.append(
                    thing(
                        f"{name}{'+' * copy}",
                        x + dx,
                        y + dy,
                        seen,
                        frame / 10,
                        heading=heading + turn,
                        score=random.random(),
                    )
                )
    last = thing("last", 60, time=(frames - 1) / 10), thing("first", 60)
    return [
        pl.DataFrame([*rows, *(own | more for own in last)]).with_columns(frame=(pl.col("time") * 10).round())
        for rows, more in ((reference, {}), (output, {"score": 0.5}))
    ]
