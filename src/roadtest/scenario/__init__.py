"""The scenario model and its readers: generator, director, matcher and coverage."""
