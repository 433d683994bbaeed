"""The driving test: a plan, its evidence, the verdict and the hazard list."""
