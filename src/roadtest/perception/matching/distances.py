"""The oracle's distance function: what it needs, how far it can reach, and what it costs."""

import pkgutil
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import COVARIANCE, IMAGE_BOX, VELOCITY
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.matching import overlap, probabilistic
from roadtest.perception.rules.ledger import by_class
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes, wrapped
from roadtest.perception.scene.ego import turned

Measure: TypeAlias = Callable[[Boxes, Boxes], Floats]
"""Of pairs: the rows of the reference and of the output belong together one by one."""
_FOOTPRINT = ("x", "y", "length", "width", "heading")


def centre(first: Boxes, second: Boxes) -> Floats:
    return np.asarray(np.sqrt((first["x"] - second["x"]) ** 2 + (first["y"] - second["y"]) ** 2))


def _centre_3d(first: Boxes, second: Boxes) -> Floats:
    return np.asarray(np.hypot(centre(first, second), first["z"] - second["z"]))


def _nearest_edge(first: Boxes, second: Boxes) -> Floats:
    return np.asarray(np.hypot(first["near_x"] - second["near_x"], first["near_y"] - second["near_y"]))


def velocity_difference(first: Boxes, second: Boxes) -> Floats:
    return np.asarray(
        np.hypot(*(first.filled(name, np.nan) - second.filled(name, np.nan) for name in VELOCITY))
    )


class _Function(NamedTuple):
    needs: tuple[str, ...]
    measure: Measure


_FUNCTIONS = {
    "centre": _Function(("x", "y"), centre),
    "centre_3d": _Function(("x", "y", "z"), _centre_3d),
    "nearest_edge": _Function(_FOOTPRINT, _nearest_edge),
    "image_iou": _Function(IMAGE_BOX, overlap.image_iou),
    "ground_iou": _Function(_FOOTPRINT, overlap.ground_iou),
    "iou_3d": _Function((*_FOOTPRINT, "z", "height"), overlap.iou_3d),
    "mahalanobis": _Function(("x", "y", *COVARIANCE), probabilistic.mahalanobis),
    "wasserstein": _Function(("x", "y", *COVARIANCE), probabilistic.wasserstein),
    "jiou": _Function((*_FOOTPRINT, *COVARIANCE), probabilistic.jiou),
}


class Ruler:
    """Measures pairs by an oracle. For an overlap, the distance is 1 minus the overlap."""

    def __init__(self, scene: Scene, oracle: Oracle, classes: list[str], rows: list[Mask]) -> None:
        """`rows` are those of each list that must be measurable."""
        self._oracle, name = oracle, oracle.function
        searching = () if oracle.distance.search_radius is None else ("x", "y")
        self.needs, self._measure = _FUNCTIONS.get(name) or _Function(searching, _users_function(name))
        thresholds = by_class(oracle.thresholds, [*classes, ""])
        self.limits = self.limit_for(thresholds)
        """The greatest cost of a match for each class, and last for any other."""
        self.scales = np.ones_like(thresholds) if oracle.by_overlap else 2 * thresholds
        """The cost at which the similarity is 0."""
        beyond = [*self.scales, *(oracle.metrics.ap_thresholds or ()), oracle.metrics.ospa_cutoff or 0]
        self.reach = 1.0 if oracle.by_overlap else float(max(beyond))
        for boxes, among in zip(scene.lists, rows, strict=True):
            self._prepare(scene, boxes, among)

    def limit_for(self, threshold: Floats) -> Floats:
        """An overlap may equal its threshold; a distance must stay below."""
        if self._oracle.by_overlap:
            return np.minimum(1 - threshold + overlap.ROUNDING, np.nextafter(1, 0))
        return np.nextafter(threshold, 0)

    def _prepare(self, scene: Scene, boxes: Boxes, among: Mask) -> None:
        oracle, transform, purpose = (
            self._oracle,
            self._oracle.transform,
            f"the distance {self._oracle.function}",
        )
        uncertain = "var_x" in self.needs
        if boxes.role == "reference" and (transform.tolerated_sigmas or uncertain):
            boxes["misalignment"] = np.full(len(boxes), transform.position_sigma)
            if transform.rotation_sigma:
                scene.require_ego(boxes, among, "transform.rotation_sigma")
                boxes["misalignment"] = np.hypot(
                    transform.position_sigma, transform.rotation_sigma * boxes["range"]
                )
        if uncertain:
            _fill_covariances(boxes, among, oracle)
        remedy = (
            f"Fill it in, name its column with --{boxes.role}-column, or choose another distance.function."
        )
        boxes.require(self.needs, among, purpose, remedy)
        if oracle.distance.heading_penalty:
            boxes.require(["heading"], among, "distance.heading_penalty")
        if oracle.distance.velocity_penalty:
            boxes.require(() if boxes.has(*VELOCITY) else VELOCITY, among, "distance.velocity_penalty")
        if oracle.function == "nearest_edge":
            scene.require_ego(boxes, among, purpose)
            ego = [scene.ego_at(f"ego_{axis}", boxes) - boxes[axis] for axis in "xy"]
            offsets = zip(turned(ego[0], ego[1], -boxes["heading"]), ("length", "width"), strict=True)
            along, across = (np.clip(offset, -boxes[size] / 2, boxes[size] / 2) for offset, size in offsets)
            dx, dy = turned(along, across, boxes["heading"])
            boxes["near_x"], boxes["near_y"] = boxes["x"] + dx, boxes["y"] + dy

    def bounds(self, boxes: Boxes) -> Floats:
        """A rectangle for each object, such that two can only be within reach if theirs overlap."""
        name, radius = self._oracle.function, self._oracle.distance.search_radius
        if name == "image_iou":
            return np.column_stack([boxes[side] for side in IMAGE_BOX])
        if not self.needs:
            return np.zeros((len(boxes), 4))
        x, y = (boxes[f"near_{axis}" if name == "nearest_edge" else axis] for axis in "xy")
        half = (radius or self.reach) / 2 + self._tolerance(boxes)
        if self._oracle.by_overlap:
            half = np.hypot(boxes["length"], boxes["width"]) / 2
            half = half + (probabilistic.SIGMAS * probabilistic.widest_sigma(boxes) if name == "jiou" else 0)
        elif name == "mahalanobis":
            half = self.reach * probabilistic.widest_sigma(boxes)
        return np.column_stack([x - half, y - half, x + half, y + half])

    def _tolerance(self, boxes: Boxes) -> Any:
        sigmas = self._oracle.transform.tolerated_sigmas
        return sigmas * boxes["misalignment"] if sigmas and boxes.role == "reference" else 0.0

    @property
    def adjusts(self) -> bool:
        """Whether a cost can differ from its distance."""
        own = self._oracle.distance
        return bool(
            own.velocity_penalty
            or own.heading_penalty
            or own.class_penalty
            or self._oracle.transform.tolerated_sigmas
        )

    def distance(self, reference: Boxes, output: Boxes) -> Floats:
        value = self._measure(reference, output)
        return 1 - value if self._oracle.by_overlap else value

    def cost(self, reference: Boxes, output: Boxes, distance: Floats) -> Floats:
        """The distance, less what misalignment may explain, plus the penalties."""
        own, cost = self._oracle.distance, np.maximum(distance - self._tolerance(reference), 0)
        if own.velocity_penalty:
            cost += own.velocity_penalty * np.nan_to_num(velocity_difference(reference, output))
        if own.heading_penalty:
            cost += own.heading_penalty * np.nan_to_num(
                np.abs(wrapped(reference["heading"] - output["heading"]))
            )
        if own.class_penalty:
            cost += own.class_penalty * (reference["group"] != output["group"])
        return np.asarray(cost)


def _fill_covariances(boxes: Boxes, among: Mask, oracle: Oracle) -> None:
    settings = oracle.probabilistic_distance
    sigma = settings.reference_sigma if boxes.role == "reference" else settings.output_sigma
    if sigma is None:
        remedy = "Give it the columns var_x and var_y, or declare probabilistic_distance.output_sigma."
        boxes.require(COVARIANCE[:2], among, f"the distance {settings.function}", remedy)
    for name in COVARIANCE[:2]:
        boxes[name] = (
            boxes.filled(name, np.nan if sigma is None else sigma**2) + boxes.filled("misalignment") ** 2
        )
    boxes["cov_xy"] = boxes.filled("cov_xy")
    if (wrong := among & (boxes["cov_xy"] ** 2 > boxes["var_x"] * boxes["var_y"] * (1 + 1e-6))).any():
        raise boxes.error(
            int(wrong.argmax()), "cov_xy is too large for var_x and var_y", "Give variances, in m²."
        )


def _users_function(reference: str) -> Measure:
    file, _, name = reference.rpartition(":")
    remedy = "f(reference, output) reads columns like output['x'], and returns each pair's distance."

    def guarded(action: Callable[[], Any]) -> Any:
        try:
            with redirect_stdout(sys.stderr):
                return action()
        except (Exception, SystemExit) as error:
            cause = f"the distance function '{name}' failed: {type(error).__name__}: {error}"
            raise InputError(cause, Location(file), remedy) from error

    function = guarded(
        lambda: runpy.run_path(file)[name] if file.endswith(".py") else pkgutil.resolve_name(reference)
    )

    def measure(first: Boxes, second: Boxes) -> Floats:
        distances: Floats = guarded(lambda: np.array(function(first, second), float).reshape(len(first)))
        if not (distances[(first["removed"] == 0) & (second["removed"] == 0)] >= 0).all():
            raise InputError(
                f"the distance function '{name}' returned NaN or a negative number", Location(file), remedy
            )
        return distances

    return measure
