"""Proving the rest of a test backwards, once all that is left is to follow one vehicle to its last speed.

Sets that run forwards grow at each step in which a guard may go either way. Backwards, one table of safe gaps
serves many cells, and a guard costs it about one step. `steps` records the driver, `law` and `ceilings`
bound its acceleration in every state, `gaps` works out the table, and `shortcut` holds cells against it.
"""
