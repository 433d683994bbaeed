"""A cruise control on arrays, which is the fast way:

roadtest run cut_in --driver examples/batched_driver.py:drive --driver-param time_gap=2s
"""

import numpy as np

import roadtest


@roadtest.batched
def drive(obs: roadtest.Observation, time_gap: float = 1.5) -> roadtest.Command:
    follow = 0.2 * (obs.lead.gap - time_gap * obs.speed) + 0.8 * (obs.lead.speed - obs.speed)
    cruise = 0.5 * (obs.set_speed - obs.speed)
    return roadtest.Command(acceleration=np.clip(np.minimum(cruise, follow), -3.5, 2.0))
