"""What a set of files declares: types, units, behaviours and globals, by name."""
