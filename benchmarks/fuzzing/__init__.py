"""Feeds Roadtest's readers mutated, generated and oversized files. `harness` says how to run it."""
