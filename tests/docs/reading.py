"""The code in the manual's pages, and how to run it."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from roadtest.cli.main import app

ROOT = Path(__file__).parents[2]


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(script):
    """The words of each command."""
    lines = script.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def invoke(words):
    assert words[0] == "roadtest"
    return CliRunner().invoke(app, words[1:], catch_exceptions=False)
