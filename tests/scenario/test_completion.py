import numpy as np

from roadtest.api import options
from roadtest.scenario.environment import MMPH, SNOW
from roadtest.scenario.generation.completion import complete
from roadtest.scenario.generation.space import SOURCE

DRY_OR_SNOWY = """
import osc.standard
scenario dry_or_snowy:
    ego: vehicle
    do one_of:
        ego.drive(duration: 5s)
        parallel(duration: 5s):
            environment.snow([0.05mmph..0.3mmph])
            ego.drive()
"""


def test_a_trace_of_snow_is_not_taken_for_a_dry_road(tmp_path):
    (path := tmp_path / "weather.osc").write_text(DRY_OR_SNOWY)
    generator, rng = options.job("run", [path], {}).setup.generator(), np.random.default_rng(0)
    snow = np.array([0.0, 0.002, 0.1]) * MMPH
    _, found = complete(generator, {SNOW.name: snow}, {SOURCE: np.full(3, 0.5)}, rng)
    assert found.tolist() == [True, False, True]
