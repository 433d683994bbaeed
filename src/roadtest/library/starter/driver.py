"""The system under test. Each field of the observation is an array over tests."""

import numpy as np

import roadtest


@roadtest.batched
def drive(obs: roadtest.Observation, time_gap: float = 1.5, max_braking: float = 6.0) -> roadtest.Command:
    follow = 0.2 * (obs.lead.gap - 3.0 - time_gap * obs.speed) + 0.8 * (obs.lead.speed - obs.speed)
    acceleration = np.clip(np.minimum(obs.set_speed - obs.speed, follow), -max_braking, 2.0)
    return roadtest.Command(acceleration, signals={"gap": obs.lead.gap})
