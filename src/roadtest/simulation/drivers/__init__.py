"""Drivers: what they see, what they command, and how they are called."""
