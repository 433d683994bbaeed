"""The compiled world: what happens to every actor in one step."""
