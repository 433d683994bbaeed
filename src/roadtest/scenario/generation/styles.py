"""Styles: how a test fills in what its scenario leaves open.

Uniform draws are extreme yet harmless. A style bounds the open values, never the stated ones,
and a bound that the scenario contradicts is not applied.
"""

from dataclasses import dataclass

from roadtest.logic.evaluation import EVERYTHING, Interval
from roadtest.scenario.model import DEFAULT_DURATION


@dataclass(frozen=True, slots=True)
class Style:
    """Bounds in SI units. Relative values are to the ego, or to the first actor if there is none."""

    name: str
    acceleration: Interval = EVERYTHING
    jerk: Interval = (-8.0, 8.0)
    lateral: Interval = EVERYTHING
    curve: float = 4.5
    """The lateral acceleration that the road's curves may ask for."""
    speed: Interval = (0.0, 50.0)
    relative_speed: Interval = EVERYTHING
    final_relative_speed: Interval = EVERYTHING
    offset: Interval = EVERYTHING
    start_offset: Interval = (-100.0, 100.0)
    duration: Interval = DEFAULT_DURATION
    spanning_duration: Interval = (1.0, 20.0)
    """Of a phase without a duration within which others float."""
    start_time: Interval = (0.0, 20.0)
    share_of_duration: Interval = EVERYTHING
    """Of a phase without a duration that lies within a phase with one."""
    lane_change: Interval = (-1.0, 1.0)
    lawful: bool = True
    """Whether the ego is placed only where its planned speed is allowed."""


def _style(
    name: str, acceleration: Interval, lateral: float, relative: float, final: Interval, offset: float
) -> Style:
    return Style(
        name,
        acceleration=acceleration,
        jerk=(acceleration[0] / 2, -acceleration[0] / 2),
        lateral=(0.0, lateral),
        curve=min(lateral, 3.5),
        speed=(8.0, 36.0),
        relative_speed=(-relative, relative),
        final_relative_speed=final,
        offset=(-offset, offset),
        start_offset=(-offset, offset),
        share_of_duration=(1.0, EVERYTHING[1]),
    )


UNRESTRICTED = Style("unrestricted", lawful=False)
STYLES = (
    _style("calm", acceleration=(-2.0, 1.5), lateral=2.5, relative=10.0, final=(-10.0, 10.0), offset=80.0),
    _style("close", acceleration=(-3.0, 2.0), lateral=3.0, relative=12.0, final=(-12.0, 1.0), offset=35.0),
    _style("hard", acceleration=(-7.0, 3.5), lateral=5.5, relative=18.0, final=(-20.0, 0.0), offset=30.0),
    UNRESTRICTED,
)
