"""A concrete test as an ASAM OSI trace of GroundTruth."""

import errno
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from roadtest.core.files import replacing
from roadtest.core.objects import NANOSECONDS
from roadtest.formats.exchange.concrete import WHEEL_DIAMETER, ConcreteTest, Mover
from roadtest.formats.osi import library
from roadtest.motion.heights import HEIGHTS

_TOPIC = "ground_truth"


def write_osi(test: ConcreteTest, path: Path) -> None:
    """As .osi or .mcap, by the extension."""
    osi, suffix = library(path), path.suffix.lower()
    truth = import_module("osi3.osi_groundtruth_pb2").GroundTruth()
    version = metadata.version("osi-python").split(".")[:3]
    truth.version.version_major, truth.version.version_minor, truth.version.version_patch = map(int, version)
    with (
        replacing(path) as temporary,
        tempfile.TemporaryDirectory(dir=temporary.parent, prefix=".osi") as spool,
    ):
        # The library insists on the extension.
        written = Path(spool, f"trace{suffix}")
        if suffix == ".mcap":
            writer = osi.MultiTraceWriter()
            facts = import_module(type(writer).__module__).prepare_required_file_metadata()
            facts |= dict.fromkeys(("version", "min_osi_version", "max_osi_version"), ".".join(version))
            is_open = writer.open(written, facts)
            versions = {"osi": facts["version"], "protobuf": facts["min_protobuf_version"]}
            stated = {f"net.asam.osi.trace.channel.{name}_version": own for name, own in versions.items()}
            writer.add_channel(_TOPIC, type(truth), stated)
        else:
            is_open = (writer := osi.SingleTraceWriter()).open(written)
        with writer:
            if not (is_open and all(writer.write_message(own, _TOPIC) for own in _messages(test, truth))):
                raise OSError(errno.EIO, "the trace could not be written")
        written.replace(temporary)


def _messages(test: ConcreteTest, truth: Any) -> Iterator[Any]:
    """One message is filled again for each time. An actor's id is its place among them, from 1."""
    samples: dict[float, dict[int, list[float]]] = defaultdict(dict)
    for number, mover in enumerate(test.movers, 1):
        columns = (own.tolist() for own in (mover.time, mover.x, mover.y, mover.heading, mover.speed))
        for time, *state in zip(*columns, strict=True):
            samples[time][number] = state
        if mover.name == test.ego:
            truth.host_vehicle_id.value = number
    if test.map_file:
        truth.map_reference = test.map_file
    parts: dict[int, tuple[Any, Any, Any]] = {}
    for time, states in sorted(samples.items()):
        truth.timestamp.seconds, truth.timestamp.nanos = divmod(round(time * NANOSECONDS), NANOSECONDS)
        if states.keys() != parts.keys():
            del truth.moving_object[:]
            bases = {own: _describe(truth.moving_object.add(), own, test.movers[own - 1]) for own in states}
            parts = {own: (base.position, base.orientation, base.velocity) for own, base in bases.items()}
        for number, (x, y, heading, speed) in states.items():
            position, orientation, velocity = parts[number]
            position.x, position.y, orientation.yaw = x, y, heading
            velocity.x, velocity.y = speed * math.cos(heading), speed * math.sin(heading)
        yield truth


def _describe(thing: Any, number: int, mover: Mover) -> Any:
    base, height = thing.base, HEIGHTS[mover.category]
    thing.id.value, base.position.z = number, height / 2
    base.dimension.length, base.dimension.width, base.dimension.height = mover.length, mover.width, height
    base.orientation.roll = base.orientation.pitch = base.velocity.z = 0.0
    thing.source_reference.add(type="roadtest", identifier=[mover.name])
    thing.type = {"pedestrian": "TYPE_PEDESTRIAN", "object": "TYPE_OTHER"}.get(mover.category, "TYPE_VEHICLE")
    if mover.wheelbase:
        names = {"van": "delivery_van", "truck": "heavy_truck", "motorcycle": "motorbike"}
        thing.vehicle_classification.type = f"TYPE_{names.get(mover.category, mover.category).upper()}"
        attributes = thing.vehicle_attributes
        for axle, sign in ((attributes.bbcenter_to_front, 1), (attributes.bbcenter_to_rear, -1)):
            axle.x, axle.y, axle.z = sign * mover.wheelbase / 2, 0.0, (WHEEL_DIAMETER - height) / 2
    return base
