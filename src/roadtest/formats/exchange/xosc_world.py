"""Actors and weather in OpenSCENARIO XML."""

import math
import re

from roadtest.core.markup import element
from roadtest.formats.exchange.concrete import WHEEL_DIAMETER, Mover, Weather
from roadtest.motion.heights import HEIGHTS
from roadtest.scenario.environment import MMPH

_OKTAS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight")
_FULL_SUN = 100_000.0  # lx
_HEAVIEST_FALL = 50 * MMPH
"""What counts as 1 in version 1.0, whose intensity has no unit."""
_MASS = 80.0  # kg, of a pedestrian or an object


def literal(text: str) -> str:
    """A leading $ would refer to a parameter, and :: to a scope. XML cannot hold control characters."""
    return re.sub(r"^\$|::|[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "_", text)


def entity(mover: Mover, is_ego: bool) -> str:
    """A vehicle's reference point is the middle of its rear axle, on the ground."""
    name, height, limits = literal(mover.name), HEIGHTS[mover.category], mover.limits
    box = element(
        "BoundingBox",
        element("Center", x=mover.wheelbase / 2, y=0, z=height / 2),
        element("Dimensions", width=mover.width, length=mover.length, height=height),
    )
    # CARLA's ScenarioRunner tells the ego by this property.
    properties = element(
        "Properties", element("Property", name="type", value="ego_vehicle" if is_ego else "simulation")
    )
    if mover.category == "pedestrian":
        kind = {"model": "pedestrian", "pedestrianCategory": "pedestrian"}
        thing = element("Pedestrian", box, properties, name=name, mass=_MASS, **kind)
    elif mover.category == "object":
        thing = element("MiscObject", box, properties, name=name, mass=_MASS, miscObjectCategory="obstacle")
    else:
        track = 0.0 if mover.category.endswith("cycle") else 0.85 * mover.width
        wheels = {"wheelDiameter": WHEEL_DIAMETER, "trackWidth": track, "positionZ": WHEEL_DIAMETER / 2}
        thing = element(
            "Vehicle",
            box,
            element(
                "Performance",
                maxSpeed=limits["max_speed"],
                maxAcceleration=limits["max_acceleration"],
                maxDeceleration=limits["max_braking"],
            ),
            element(
                "Axles",
                element("FrontAxle", maxSteering=limits["max_steering"], positionX=mover.wheelbase, **wheels),
                element("RearAxle", maxSteering=0, positionX=0, **wheels),
            ),
            properties,
            name=name,
            vehicleCategory=mover.category.replace("motorcycle", "motorbike"),
        )
    return element("ScenarioObject", thing, name=name)


def environment(weather: Weather, minor: int) -> str:
    fall = max(weather.rain, weather.snow)
    kind = "dry" if not fall else "rain" if weather.rain > weather.snow else "snow"
    light = _FULL_SUN * max(math.sin(weather.sun_elevation), 0.0)
    sun = {"azimuth": (math.pi / 2 - weather.sun_heading) % math.tau, "elevation": weather.sun_elevation}
    fog = element("Fog", visualRange=weather.visual_range)
    if minor:
        sky = element(
            "Weather",
            element("Sun", **sun, illuminance=light),
            fog,
            element("Precipitation", precipitationType=kind, precipitationIntensity=fall / MMPH),
            element("Wind", direction=weather.wind_heading % math.tau, speed=weather.wind_speed),
            fractionalCloudCover=f"{_OKTAS[weather.oktas]}Oktas",
            temperature=weather.temperature,
            atmosphericPressure=weather.pressure,
        )
    else:
        sky = element(
            "Weather",
            element("Sun", **sun, intensity=light),
            fog,
            element("Precipitation", precipitationType=kind, intensity=min(fall / _HEAVIEST_FALL, 1.0)),
            cloudState="rainy" if fall else ("free", "cloudy", "overcast")[(weather.oktas + 1) // 4],
        )
    return element(
        "Environment",
        element("TimeOfDay", animation="false", dateTime=f"{weather.clock:%Y-%m-%dT%H:%M:%S}"),
        sky,
        element("RoadCondition", frictionScaleFactor=weather.grip),
        name="weather",
    )
