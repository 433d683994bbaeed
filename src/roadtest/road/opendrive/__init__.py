"""The reader of ASAM OpenDRIVE files."""
