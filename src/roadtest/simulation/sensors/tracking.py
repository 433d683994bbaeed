"""From a perceiver's objects to extras that keep their slots, and that have a velocity."""

from dataclasses import dataclass, field

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.perception.percepts import Objects
from roadtest.simulation.sensors import layout as at

_MEMORY, _GATE, _FASTEST, _MOVING = 0.55, 2.5, 40.0, 1.0  # s, m, m/s, m/s
_SIZE = 1.0
"""Of an object that is given none."""


@dataclass(slots=True)
class _Track:
    velocity: complex
    times: list[float] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)

    def add(self, time: float, place: complex) -> None:
        """The velocity is the slope of a straight line through the recent places."""
        old = sum(own < time - _MEMORY or own >= time for own in self.times)
        self.times, self.places = [*self.times[old:], time], [*self.places[old:], place]
        # A frozen reading may carry the time of the first fresh one after it.
        if len(set(self.times)) > 1:
            mean = sum(self.times) / len(self.times)
            slope = sum((own - mean) * place for own, place in zip(self.times, self.places, strict=True))
            self.velocity = slope / sum((own - mean) ** 2 for own in self.times)


class Tracker:
    """It reports only what the perceiver reports now: it bridges no miss, and hides no ghost."""

    def __init__(self, owner: int, extras: Floats) -> None:
        self._owner, self._extras, self._tracks = owner, extras, dict[int, _Track]()

    def clear(self) -> None:
        self._extras[:, at.OWNER] = at.NOBODY

    def update(self, time: float, objects: Objects, own_velocity: complex) -> None:
        """`objects` are in the world's coordinates. One that is new is taken to move as the ego does."""
        self.clear()
        self._tracks = {slot: own for slot, own in self._tracks.items() if time - own.times[-1] <= _MEMORY}
        if not objects:
            return
        places, unknown = objects["x"] + 1j * objects["y"], np.full(len(objects["x"]), np.nan)
        given, slots = (
            objects.get("vx", unknown) + 1j * objects.get("vy", unknown),
            self._associate(time, places),
        )
        # A slot that no track remembers is taken first.
        free = sorted(
            set(range(len(self._extras))) - {*slots.values()}, key=lambda own: (own in self._tracks, own)
        )
        for row, place in enumerate(places.tolist()):
            if row not in slots:
                slots[row] = free.pop(0)
                self._tracks[slots[row]] = _Track(own_velocity)
            track = self._tracks[slots[row]]
            track.add(time, place)
            velocity = complex(given[row]) if np.isfinite(given[row]) else track.velocity
            heading = float(objects["heading"][row]) if "heading" in objects else 0.0
            forward = (velocity * np.exp(-1j * heading)).real
            moving = abs(velocity) > _MOVING
            extra = self._extras[slots[row]]
            extra[at.OWNER], extra[at.EXTRA_X], extra[at.EXTRA_Y] = self._owner, place.real, place.imag
            extra[at.EXTRA_HEADING] = np.angle(velocity) if moving else heading + np.pi * (forward < 0)
            extra[at.EXTRA_SPEED] = abs(velocity if moving else forward)
            extra[at.EXTRA_ACCELERATION], extra[at.EXTRA_S] = 0.0, np.nan
            extra[at.EXTRA_LENGTH], extra[at.EXTRA_WIDTH] = (
                objects[name][row] if name in objects else _SIZE for name in ("length", "width")
            )

    def _associate(self, time: float, places: np.ndarray) -> dict[int, int]:
        """The slot of each object that continues a track, the nearest pairs first."""
        pairs = []
        for slot, track in self._tracks.items():
            elapsed = time - track.times[-1]
            misses = np.abs(places - track.places[-1] - track.velocity * elapsed)
            gate = _GATE + _FASTEST * elapsed * (len(track.times) == 1)
            pairs += [(misses[row], row, slot) for row in np.flatnonzero(misses < gate).tolist()]
        slots: dict[int, int] = {}
        for _, row, slot in sorted(pairs):
            if row not in slots and slot not in slots.values():
                slots[row] = slot
        return slots
