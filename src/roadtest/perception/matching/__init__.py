"""Which output belongs to which reference object."""
