"""The one place that states Roadtest's version."""

VERSION = "0.1.0"
