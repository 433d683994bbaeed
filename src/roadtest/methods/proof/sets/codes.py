"""The instructions of a tape. A truth value is 0 or 1."""

ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, LESS, AT_MOST, EQUAL, WHERE = range(10)
"""DIVIDE is by a constant."""
SQUARE, RECIPROCAL, SQRT, EXP, LOG, TANH, SIN, COS, TAN, ARCTAN = range(10, 20)
ABSOLUTE, FLOOR, RINT, IS_NAN = range(20, 24)
LOOK_UP = 24
"""Any value within a table's band, at the first operand. The second is where the table begins."""
MEET, WHOLE = 25, 26
"""The first operand, which is known to lie between the other two, or next to a whole number."""
HULL, UPPER, LOWER = 27, 28, 29
"""The operand's range with no memory of where it came from; and that range's ends, as numbers."""
NOISE = 30
"""Any value no larger than the operand, independent of all others."""
INPUT = 31

# What follows has no result. Each but STEP has an operand, a label, and what else to blame if it fails.
STEP = 32
"""The next sample begins. Here the forms are simplified."""
GOES_ON = 33
"""The sample exists only where the operand is positive."""
NEEDS = 34
"""What follows is a true enclosure only if the operand is positive."""
CLAIMS = 35
"""The proof stands only if the operand is positive."""
FAILS = 36
"""The test fails wherever the operand is positive."""
TELLS = 37
"""The operand's whole form is an output, if nothing was in doubt up to here."""
SHOWS, WEIGHS = 38, 39
"""The operand's range is an output; with WEIGHS, its sign matters."""

PROVED, VIOLATED, UNKNOWN, INFEASIBLE = range(4)
STATUSES = ("proved", "violated", "unknown", "infeasible")
