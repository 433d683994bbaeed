import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError

MMPH = 1e-3 / 3600


@roadtest.batched
def slam(observation):
    return roadtest.Command(acceleration=-20.0 + 0 * observation.speed)


def under(weather, drive="speed(30mps, at: start)", more=""):
    return f"do serial:\n    {weather}\n    ego.drive(duration: 2s) with:\n        {drive}\n{more}"


@pytest.mark.parametrize(
    ("weather", "grip"),
    [
        ("environment.rain(5mmph)", 0.8),
        ("environment.snow(0.5mmph)", 0.65),
        ("environment.wind(9mps, 45deg)", 1.0),
    ],
)
def test_rain_and_snow_lower_the_hardest_braking(play, weather, grip):
    played = play(under(weather), slam, actors="ego")
    assert played.rate("speed", "ego")[:20] == pytest.approx(-9 * grip)


def test_the_generator_plans_within_the_grip(play):
    played = play(under("environment.rain([0mmph..50mmph])", "acceleration(-7.2mpsps)"), actors="ego")
    assert played.reached == 1
    assert 4 < played["environment.rain.intensity"].max() / MMPH <= 5.01
    with pytest.raises(InputError, match="brake harder"):
        play(under("environment.snow(5mmph)", "acceleration(-7.2mpsps)"), actors="ego")


def test_fog_hides_the_lead(play):
    @roadtest.batched
    def stop_for_lead(observation):
        return roadtest.Command(acceleration=np.where(observation.lead.present, -1.0, 0.0))

    text = """
    do parallel(duration: 1s):
        environment.fog([20m..100m])
        other.drive() with:
            lane(same_as: ego)
            position(60m, ahead_of: ego, at: start)
    """
    played = play(text, stop_for_lead)
    assert ((played.rate("speed", "ego")[0] < 0) == (played["environment.fog.visual_range"] > 60)).all()


def test_conditions_can_be_kept_and_covered(play):
    more = (
        "keep(environment.weather.rain.intensity > 20mmph)\n"
        "keep(environment.datetime == environment.local_to_unix_time(2022, 2, 2, 2, 20, 22, 1))\n"
        "cover(hour, expression: environment.time_of_day, unit: h)\n"
        "cover(fall, expression: environment.weather.snow.intensity, unit: mmph)"
    )
    played = play(under("environment.rain([10mmph..30mmph])", more=more), actors="ego")
    rain = played["environment.rain.intensity"] / MMPH
    assert 20 < rain.min() < 21 and 29 < rain.max() <= 30
    assert played["cover.hour"] == pytest.approx(3600 + 20 * 60 + 22)
    assert (played["cover.fall"] == 0).all()


def test_weather_in_one_branch_leaves_the_other_fair(play):
    played = play(under("sky: one_of:\n        environment.rain()\n        set_weather(fog)"), actors="ego")
    rains = played["sky.branch"] == 0
    assert 0 < rains.mean() < 1 and played.reached == 1
    assert ((played["environment.rain.intensity"] > 0) == rains).all()
    assert ((played["environment.fog.visual_range"] > 300) == rains).all()


def test_weather_cannot_change_during_a_test(play):
    with pytest.raises(InputError, match=r"environment.rain\(5mmph\)' after the scenario has begun"):
        play("do serial:\n    ego.drive(duration: 1s)\n    environment.rain(5mmph)")
