"""Units, errors, traces and compilation: what every other package stands on."""
