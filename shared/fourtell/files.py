"""Writes that leave a whole file or folder behind, or nothing."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fourtell.errors import InvalidInput

# A spreadsheet runs a cell that begins with one of these, so a CSV file gets a quote in front of it.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def staged_folder(target: Path, *, replace: bool = True) -> Iterator[Path]:
    """An empty folder that takes `target`'s place if the block succeeds, or raises FileExistsError."""
    target = target.absolute()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        yield staged
        if replace and target.exists():
            target.rename(Path(scratch, "old"))
        try:
            staged.rename(target)
        except OSError as error:
            raise FileExistsError(target) if target.exists() else error from None


@contextmanager
def staged_file(target: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file to write, which takes `target`'s place if the block succeeds.

    Where the file system allows, it has no name until then, so even a killed process leaves no part of it.
    """
    if target.exists() and not target.is_file():
        # A pipe or a device, such as /dev/stdout, must not be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    # A link stays, and the file that it points to is replaced.
    target = target.resolve()
    if not (folder := target.parent).is_dir():
        raise InvalidInput(f"there is no folder {folder}")
    temporary, is_unnamed = folder / f".{target.name}.{secrets.token_hex(8)}", True
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    except (AttributeError, OSError):
        descriptor, is_unnamed = os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode), False
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if is_unnamed:
                # Only with a folder's descriptor does Python follow the link. An absolute path then ignores it.
                os.link(f"/proc/self/fd/{descriptor}", temporary, src_dir_fd=descriptor)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def secret_in(path: Path, prefix: str = "") -> str:
    """The secret in `path`, made if there is none. Processes that race all get the same one."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
            file.write(prefix + secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
            os.link(file.name, path)
    return path.read_text().strip()
