"""`assess`: gathering the evidence that a plan asks for, and judging it."""
