"""Roads: built-in highways and OpenDRIVE maps."""
