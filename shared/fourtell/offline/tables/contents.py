"""A file's bytes, unpacked within the limits, and its text."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path

import chardet

from fourtell.errors import TooLarge
from fourtell.offline.tables import limits

_BLOCK_BYTES = 2**20
# Windows has other code pages, but a few letters cannot tell them apart, so those have to be named.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_bytes(path: Path, *, has_lines: bool) -> bytes:
    is_packed, content, line_bytes = path.suffix.lower() == ".gz", io.BytesIO(), 0
    with gzip.open(path) if is_packed else path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            last_break = max(block.rfind(b"\n"), block.rfind(b"\r"))
            line_bytes = len(block) - last_break - 1 + (line_bytes if last_break < 0 else 0)
            if has_lines and line_bytes > limits.LINE_BYTES:
                raise TooLarge(f"{path} has a line of over {limits.LINE_BYTES >> 20} MiB: write one row on each line")
            content.write(block)
            if is_packed and content.tell() > limits.GZIP_BYTES:
                raise TooLarge(f"{path} unpacks to over {limits.GZIP_BYTES >> 30} GiB: unpack it first")
    return content.getvalue()


@dataclass(frozen=True)
class Text:
    content: bytes
    encoding: str

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> "Text":
        content = read_bytes(path, has_lines=True)
        if not encoding:
            encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
        return cls(content, encoding or "utf-8")

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline="")
