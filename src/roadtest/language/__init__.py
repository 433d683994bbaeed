"""Scenario text, lowered to the model."""
