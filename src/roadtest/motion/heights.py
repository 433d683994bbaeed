"""Roadtest's world is flat. Rays and exported tests need heights all the same, so these are assumed."""

HEIGHTS = {
    "car": 1.5,
    "van": 2.2,
    "bus": 3.2,
    "truck": 3.6,
    "motorcycle": 1.5,
    "bicycle": 1.75,
    "pedestrian": 1.75,
    "object": 0.8,
}
"""In m, by category."""
