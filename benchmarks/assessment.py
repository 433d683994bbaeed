"""A plan with each built-in driver, and with mutants of `reference`: python
benchmarks/assessment.py [NAME...]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MUTANTS = Path(__file__).with_name("mutants.py")
sys.path.insert(0, str(MUTANTS.parent))


def assessed(plan, driver, out, more):
    """The command's JSON, its seconds, and those of the processor."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    words = [
        sys.executable,
        "-m",
        "roadtest",
        "assess",
        plan,
        "--driver",
        driver,
        "--out",
        out,
        "--json",
        *more,
    ]
    began, before = time.monotonic(), spent()
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if "granted" not in (result := json.loads(done.stdout)):
        raise SystemExit(done.stderr)
    return result, time.monotonic() - began, spent() - before


def main():
    import mutants

    from roadtest.simulation.drivers.built_in import descriptions

    drivers = {name: name for name in descriptions()}
    drivers |= {own.__name__: f"{MUTANTS}:{own.__name__}" for own in mutants.MUTANTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(drivers))
    parser.add_argument("--plan", default="highway")
    parser.add_argument("--again", action="store_true", help="time a second run too")
    parser.add_argument("--keep", help="a folder for the assessments")
    given, more = parser.parse_known_args()
    for name in given.names:
        with tempfile.TemporaryDirectory() as scratch:
            out = str(Path(given.keep or scratch, name))
            for _ in range(1 + given.again):
                result, seconds, processor = assessed(given.plan, drivers[name], out, more)
                verdict = "granted" if result["granted"] else f"refused, {len(result['reasons'])} reasons"
                print(
                    f"{name}: {verdict}; rating {result['rating']:.1f}; {result['simulations']:,} tests "
                    f"in {seconds:.0f} s, {processor:.0f} s of processor time",
                    *(f"    {own[:200]}" for own in result["reasons"][:3]),
                    sep="\n",
                    flush=True,
                )


if __name__ == "__main__":
    main()
