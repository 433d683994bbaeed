"""The constrained-random generator. `generator.Generator` is its face; docs/architecture.md has the method."""
