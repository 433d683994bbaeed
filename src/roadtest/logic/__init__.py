"""Expressions over parameters and traces."""
