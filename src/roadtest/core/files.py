"""Writing files so that no interruption leaves half of one."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roadtest.core.errors import DiskFull, InputError, Location

UNFINISHED = ".unfinished"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into an error for the user."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No space left" in str(error):
            raise DiskFull(f"{path}: cannot write: {error.strerror or error}") from error
        raise InputError(
            f"cannot write here: {error.strerror or error}",
            Location(str(path)),
            "Choose a place that you may write to.",
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path` once it is whole and on the disk."""
    temporary = path.with_name(f".{path.name}{UNFINISHED}")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A link of that name would lead the writing elsewhere.
            temporary.unlink(missing_ok=True)
            temporary.write_bytes(b"")
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            with suppress(OSError):
                temporary.unlink()


def private_cache(name: str) -> Path | None:
    """A folder in the user's cache; None unless it can be made, and no other user can write to it."""
    try:
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        folder = (base if base.is_absolute() else Path.home() / ".cache") / "roadtest" / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    private = os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
    return folder if private else None


def write_whole(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
