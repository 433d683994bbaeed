"""Roadtest: a driving test for automated driving systems."""
