"""The batch engine and the drivers."""
