"""The engine's closed loop, recorded on sets.

The driver, the plan, the director's script and control law, and the vehicle's lag, limits and step are the
code that is simulated. `world` joins them as the engine's kernel does, in the coordinates in which sets stay
small: along and across the road, and as deviations from the plan. Every proof checks the two
against each other.
"""
