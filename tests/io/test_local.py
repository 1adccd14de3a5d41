"""Local storage on file systems that fail or lack features."""

import errno
import io
import os

import pytest

from summarizer.errors import JobError
from summarizer.io import local, storage


def make_failing_function(error_number):
    def raise_error(*_, **__):
        raise OSError(error_number, os.strerror(error_number))

    return raise_error


@pytest.mark.parametrize(
    ("function_name", "operation"),
    [
        ("fsync", lambda uri: storage.write_atomic(uri, b"new")),
        ("link", lambda uri: storage.write_if_absent(uri, b"new")),
        ("unlink", storage.delete_file),
        ("stat", storage.stat_file),
        ("scandir", storage.list_files),
    ],
)
def test_broken_pipe_is_a_job_error(tmp_path, monkeypatch, function_name, operation):
    (path := tmp_path / "a.txt").write_bytes(b"old")
    with monkeypatch.context() as patch, pytest.raises(JobError, match=r"a\.txt.*broken pipe"):
        patch.setattr(os, function_name, make_failing_function(errno.EPIPE))
        operation(str(path))
    assert (os.listdir(tmp_path), path.read_bytes()) == (["a.txt"], b"old")


@pytest.mark.parametrize("size", [1, -1])
def test_broken_pipe_in_a_read_is_a_job_error(tmp_path, size):
    class DisconnectedFile(io.FileIO):
        readinto = readall = make_failing_function(errno.EPIPE)

    class Reader(local._FileReader, DisconnectedFile):
        pass

    (path := tmp_path / "a.txt").write_bytes(b"old")
    with io.BufferedReader(Reader(path)) as stream, pytest.raises(JobError, match="broken pipe"):
        stream.read(size)


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_write_if_absent_keeps_the_first_content(tmp_path, monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(os, "link", make_failing_function(errno.EPERM))
    uri = f"{tmp_path}/a.txt"
    results = [storage.write_if_absent(uri, data) for data in (b"first", b"second", b"first")]
    assert results == [True, False, True]
    assert (os.listdir(tmp_path), storage.read_bytes(uri)) == (["a.txt"], b"first")
