"""Drivers on plain floats, called for one test at a time:

roadtest run lead_braking --driver examples/plain_driver.py:EmergencyBrake --vehicle examples/van.toml
"""

import roadtest


def drive(obs: roadtest.Observation) -> roadtest.Command:
    follow = 0.2 * (obs.lead.gap - 1.5 * obs.speed) + 0.8 * (obs.lead.speed - obs.speed)
    cruise = 0.5 * (obs.set_speed - obs.speed)
    return roadtest.Command(acceleration=max(min(cruise, follow, 2.0), -3.5))


class EmergencyBrake:
    """The cruise control, with a full stop that latches. Each test gets its own instance."""

    def __init__(self, trigger: float = 3.0) -> None:
        self.trigger, self.latched = trigger, False

    def __call__(self, obs: roadtest.Observation) -> roadtest.Command:
        closing = max(obs.speed - obs.lead.speed, 0.0)
        needed = closing**2 / (2 * max(obs.lead.gap - 1.0, 0.1))
        self.latched = self.latched or needed > self.trigger
        acceleration = -9.0 if self.latched else drive(obs).acceleration
        return roadtest.Command(acceleration, signals={"needed_braking": needed, "latched": self.latched})
