"""Writes that leave a whole file or folder behind, or nothing."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write, which takes `target`'s place if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.absolute().parent) as scratch:
        yield (staged := Path(scratch, target.name))
        with staged.open("rb") as file:
            os.fsync(file.fileno())
        staged.replace(target)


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
