"""Roads: built-in and OpenDRIVE maps, their corridors and their junctions."""
