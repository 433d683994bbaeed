"""Digests by which evidence is told from other evidence."""

import hashlib
import sys
from pathlib import Path

from roadtest.core.user_modules import is_installed


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def content_digest(path: Path) -> str | None:
    """Of a file, or of all the files in a folder with their names; None if it cannot be read."""
    try:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.rglob("*")))
            return digest_of([(own.relative_to(path).as_posix(), content_digest(own)) for own in files])
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def packages_digest() -> str:
    """Of all that is installed: each package's record lists the digests of its files."""
    folders = [Path(own) for own in sys.path if is_installed(Path(own).resolve())]
    records = {record for folder in folders for record in folder.glob("*.dist-info/RECORD")}
    return digest_of(sorted((record.parent.name, content_digest(record) or "") for record in records))
