import json
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "perception"
SCRIPT = """
import json, sys, roadtest
result = roadtest.perception.evaluate(
    "reference.csv", "output.csv", "oracle.toml", metric="all", sensitivity=True, set="distance.threshold=2"
)
print(json.dumps([result.to_json(), bool({"numba.np.arraymath", "roadtest.simulation"} & {*sys.modules})]))
"""


def test_cached_kernels_give_the_same_without_loading_the_compiler_or_the_simulator():
    """The sensitivity runs every kind of rule and matching. The first process may have to compile."""
    (first, _), (second, loaded) = (
        json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=EXAMPLE)) for _ in range(2)
    )
    assert (second, loaded) == (first, False)
