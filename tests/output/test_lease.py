"""Two runs on one output directory, with their steps interleaved."""

import pytest

from summarizer import InputError
from summarizer.corpus.discovery import find_files
from summarizer.corpus.rejects import BatchResult
from summarizer.io import storage
from summarizer.output.lease import LeaseLostError
from summarizer.output.part_files import build_row_schema
from tests.output.jobs import open_output
from tests.samples import list_part_files, read_rejects, read_rows

SOURCE = {"file": "a", "row": 0}


@pytest.fixture(params=["tmp_path", "bucket"])
def root(request):
    root = str(request.getfixturevalue(request.param))
    storage.write_atomic(f"{root}/in/a.txt", b"The mill closed.")
    return root


def write_row(output, lease, row_id, rejects=()):
    result = BatchResult([{"id": row_id, "source": SOURCE}], list(rejects))
    output.status.part_files.write_unit(0, result, build_row_schema([]), lease)


def read_ids(root):
    return [row["id"] for row in read_rows(f"{root}/out")]


def test_second_of_two_new_jobs_does_not_get_the_lease(root):
    first, second = open_output(root, words=10), open_output(root, words=20)
    lease = first.acquire_lease()
    with pytest.raises(LeaseLostError):
        second.acquire_lease()
    write_row(first, lease, "first")
    with pytest.raises(InputError, match="words was 10, is now 20"):
        open_output(root, words=20)


def test_run_cannot_write_or_commit_after_losing_the_lease(root):
    first = open_output(root)
    stale_lease = first.acquire_lease()
    second = open_output(root)
    write_row(second, second.acquire_lease(), "second")
    with pytest.raises(LeaseLostError):
        write_row(first, stale_lease, "first")
    with pytest.raises(LeaseLostError):
        first.commit(stale_lease, find_files([f"{root}/in"]))
    assert read_ids(root) == ["second"]


def test_part_file_written_during_an_overwrite_is_deleted(root, monkeypatch):
    first = open_output(root, words=10)
    stale_lease, write_if_absent = first.acquire_lease(), storage.write_if_absent

    def overwrite_then_write(uri, data):
        monkeypatch.setattr(storage, "write_if_absent", write_if_absent)
        open_output(root, words=20, overwrite=True).acquire_lease()
        return write_if_absent(uri, data)

    monkeypatch.setattr(storage, "write_if_absent", overwrite_then_write)
    with pytest.raises(LeaseLostError):
        write_row(first, stale_lease, "first")
    assert list_part_files(f"{root}/out") == []


def test_retry_removes_the_rejects_of_the_earlier_attempt(root):
    output = open_output(root)
    lease = output.acquire_lease()
    write_row(output, lease, "first", [{"id": "x", "source": SOURCE, "reason": "Out of memory."}])
    write_row(output, lease, "second")
    assert (read_ids(root), read_rejects(f"{root}/out")) == (["second"], [])


def test_commit_refuses_an_input_that_changed_during_the_run(root):
    output = open_output(root)
    lease = output.acquire_lease()
    write_row(output, lease, "old")
    storage.write_atomic(f"{root}/in/a.txt", b"The mill opened again.")
    with pytest.raises(InputError, match="has changed"):
        output.commit(lease, find_files([f"{root}/in"]))
    assert not storage.stat_file(f"{root}/out/_SUCCESS")
