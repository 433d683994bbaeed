"""Which of Roadtest's categories a log's class of object is."""

import re

_WORDS = {
    "object": "cone barrel barrier bollard sign board pole debris hazard riderless building pillar rack",
    "motorcycle": "motorcycle motorcyclist motorbike moped motor",
    "bicycle": "bicycle bicyclist bike cyclist cycle scooter wheeled tricycle",
    "pedestrian": "pedestrian person people walker ped human child adult signaler wheelchair stroller "
    "worker animal dog",
    "truck": "truck lorry trailer semitrailer hgv large tractor",
    "bus": "bus coach tram train railed",
    "van": "van",
    "car": "car vehicle auto automobile taxi suv sedan pickup ego",
}
_VAGUE = {"object", "obstacle", "static", "background", "construction"}
"""These make an object only if no other word tells: a `construction_worker` is a person."""


def category_of(label: str | None) -> str:
    """By the first of our categories that has one of the label's words: `truck_bus` is a truck."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label or "").lower()))
    words -= {"motor"} if words & {"vehicle", "car", "truck", "bus", "coach"} else set()
    otherwise = "object" if words & _VAGUE else "car"
    return next((name for name, own in _WORDS.items() if words.intersection(own.split())), otherwise)
