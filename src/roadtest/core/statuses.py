"""Exit statuses."""

OK, FELL_SHORT, BAD_INPUT, NO_VERDICT = range(4)
