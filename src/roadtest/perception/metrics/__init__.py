"""Numbers that sum up the outcomes."""
