import os

import pytest

from fourtell.errors import InvalidInput
from fourtell.files import staged_file


def write(path, content):
    with staged_file(path) as file:
        file.write(content)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    write(path := tmp_path / "out", b"old")
    with pytest.raises(TypeError):
        write(path, None)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_a_link_and_a_pipe_are_written_through_and_not_replaced(tmp_path):
    (link := tmp_path / "link").symlink_to("file")
    write(link, b"linked")
    assert link.is_symlink() and (tmp_path / "file").read_bytes() == b"linked"
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"piped")
        assert pipe.is_fifo() and reader.read() == b"piped"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"there is no folder .*missing$"):
        write(tmp_path / "missing/out", b"")
