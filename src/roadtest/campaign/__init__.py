"""Running tests in workers, and storing what they gave."""
