import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "requirements.md").read_text(encoding="utf-8")


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
