"""The constrained-random generator. docs/architecture.md has the method."""
