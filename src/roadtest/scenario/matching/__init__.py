"""The matcher: whether, and when, a scenario happened in a trace."""
