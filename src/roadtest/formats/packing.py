"""Compressed files, which may stand for far more than they weigh."""

import gzip
import io
import zlib
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location

FREE_BYTES, MOST_RATIO = 10_000_000, 200
"""Beyond so many bytes, a file may unpack to so many times its size. Real tables reach about 20."""
FREE_ROWS, MOST_ROWS_A_BYTE = 1_000_000, 10


class Unpacking(io.RawIOBase):
    """Reads a gzip file, and stops as soon as it has grown too much."""

    def __init__(self, path: Path) -> None:
        self._place, self._packed = Location(str(path)), path.open("rb")
        self._file = gzip.GzipFile(fileobj=self._packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._file.readinto(buffer)
        except zlib.error as error:
            raise OSError(str(error)) from error
        if self._file.tell() > FREE_BYTES + MOST_RATIO * self._packed.tell():
            cause = f"this file unpacks to more than {MOST_RATIO} times its size"
            raise InputError(cause, self._place, "If that is right, unpack it first.")
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(1 << 20), b""))

    def close(self) -> None:
        if hasattr(self, "_packed"):
            self._packed.close()
        super().close()


def refuse_inflated(path: Path, rows: int) -> None:
    """For Parquet and Feather, which can say in a few bytes that a row comes a billion times."""
    if rows > FREE_ROWS + MOST_ROWS_A_BYTE * path.stat().st_size:
        cause = f"this file has {rows:,} rows, more than {MOST_ROWS_A_BYTE} for each of its bytes"
        raise InputError(cause, Location(str(path)), "If that is right, save it as CSV.")
