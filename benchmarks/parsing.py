"""Lines of scenario a second beside py-osc2, on the public files that are valid.

Arguments: the folder of test data, and a Python that has py-osc2 (whose ANTLR clashes with rtamt's).
"""

import csv
import subprocess
import sys
import time
from pathlib import Path

from roadtest.language.loading import check_syntax

PEER = """
import sys, time
from osc2parser.osc2parser import parse_file
began = time.perf_counter()
for file in sys.argv[1:]:
    parse_file(file)
print(time.perf_counter() - began)
"""


def main() -> None:
    folder, python = Path(sys.argv[1], "scenarios"), sys.argv[2]
    with (folder / "index.csv").open(encoding="utf-8") as index:
        valid = [folder / row["path"] for row in csv.DictReader(index) if row["valid_syntax"] == "true"]
    files = [file for file in valid if file.suffix == ".osc"]
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    began = time.perf_counter()
    for file in files:
        check_syntax(file)
    ours = time.perf_counter() - began
    theirs = float(subprocess.run([python, "-c", PEER, *files], capture_output=True, check=True).stdout)
    print(f"{lines:,} lines: {lines / ours:,.0f} a second, {theirs / ours:.0f} times py-osc2's")


if __name__ == "__main__":
    main()
