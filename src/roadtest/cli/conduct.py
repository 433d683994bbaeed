"""What every command does alike: where output goes, errors, exit statuses and progress."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Protocol

import typer

from roadtest.api import defaults
from roadtest.core.errors import InputError, RoadtestError
from roadtest.core.stored import json_text
from roadtest.core.text import printable

INTERRUPTED = 130


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]


class Result(Protocol):
    def to_json(self) -> dict[str, Any]: ...


def say(text: str, to_error: bool = False) -> None:
    """Users' text stays text: it cannot steer the terminal."""
    print(printable(text), file=sys.stderr if to_error else sys.stdout)


def finish(result: Result, summary: str, as_json: bool, status: int = defaults.OK) -> None:
    if summary:
        say(summary, to_error=as_json)
    if as_json:
        print(json_text(result.to_json()))
    raise typer.Exit(status)


def complain(error: BaseException, debug: bool) -> None:
    if debug:
        traceback.print_exception(error)
    say(f"error: {error}", to_error=True)


@contextmanager
def handling_errors(as_json: bool, debug: bool) -> Iterator[None]:
    def fail(error: BaseException, status: int) -> typer.Exit:
        complain(error, debug)
        for note in getattr(error, "__notes__", []):
            say(note, to_error=True)
        if as_json:
            print(
                json.dumps(
                    {
                        "ok": False,
                        "errors": [
                            error.to_json() if isinstance(error, InputError) else {"cause": str(error)}
                        ],
                    }
                )
            )
        return typer.Exit(status)

    try:
        yield
    except (typer.Exit, BrokenPipeError):
        raise
    except InputError as error:
        raise fail(error, defaults.BAD_INPUT) from None
    except RoadtestError as error:
        raise fail(error, defaults.NO_VERDICT) from None
    except KeyboardInterrupt as error:
        error.args = ("interrupted",)
        raise fail(error, INTERRUPTED) from None
    except Exception as error:
        failure = RoadtestError(
            f"Roadtest itself failed: {type(error).__name__}: {error}\n--debug shows the traceback; "
            "please report it."
        )
        failure.__cause__ = error
        raise fail(failure, defaults.NO_VERDICT) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # No thread of its own refreshes it: workers are forked from this process.
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("Preparing (the first run compiles the engine)", total=None)
        bar.refresh()
        yield lambda done, total: bar.update(
            task, completed=done, total=total, refresh=True, description="Testing" if done else None
        )
