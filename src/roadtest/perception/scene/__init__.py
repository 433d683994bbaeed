"""Bringing two object lists onto the same frames and into the same coordinates."""
