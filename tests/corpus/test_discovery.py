import errno
import os
import subprocess
import sys

import pytest
from botocore.exceptions import ClientError

from summarizer import InputError
from summarizer.corpus.discovery import find_files
from summarizer.io import s3, storage


def write_files(root, names):
    for name in names:
        storage.write_atomic(f"{root}/{name}", b"Some text.")


def find_names(root, pattern="", **options):
    files = find_files([f"{root}/{pattern}"], **options)
    return [file.uri.removeprefix(f"{root}/") for file in files]


@pytest.fixture(params=["tmp_path", "bucket"])
def root(request):
    return request.getfixturevalue(request.param)


def test_only_known_markers_are_skipped(root, caplog):
    documents = [".NET at 25.txt", ".old/b.txt", "_9xQ2.txt", "_drafts/c.txt", "a.txt"]
    markers = ["_SUCCESS", ".a.txt.crc", ".git/x.txt", "_temporary/0/a.txt", "._a.txt", "~$a.csv"]
    write_files(root, [*documents, *markers])
    for pattern in ("", "*", "**/*.txt"):
        assert find_names(root, pattern) == documents
    assert "Skipping" not in caplog.text
    assert find_names(root, input_format="txt") == documents
    assert find_names(root, "_temporary") == find_names(root, "**/_temporary/*") == [markers[3]]


def test_glob_matches_by_segment(root):
    write_files(root, ["a.txt", "b/c.txt", "b/d/e.txt", "f/c.csv", "g[1]/h.txt"])
    assert find_names(root, "*.txt") == ["a.txt"]
    assert find_names(root, "*/c.*") == ["b/c.txt", "f/c.csv"]
    assert find_names(root, "[ab]") == ["b/c.txt", "b/d/e.txt"]
    assert find_names(root, "**/d/?.txt") == ["b/d/e.txt"]
    assert find_names(root, "g[1]") == ["g[1]/h.txt"]


def test_job_output_is_input_only_when_named(root):
    job_files = ["_run.json", "_plan-1.json", "_writer.json", "_rejects/part-000000.jsonl"]
    write_files(root, ["a.txt", "spark/part-000000.jsonl"])
    write_files(f"{root}/out", [*job_files, "part-000000.jsonl", "_notes.txt"])
    assert find_names(root) == ["a.txt", "out/_notes.txt", "spark/part-000000.jsonl"]
    assert find_names(root, "out") == ["out/_notes.txt", "out/part-000000.jsonl"]
    assert find_names(root, "out/_rejects") == ["out/_rejects/part-000000.jsonl"]


def test_unknown_extensions_are_counted_and_other_compressions_refused(tmp_path, caplog):
    write_files(tmp_path, ["a.txt", "b.png"])
    assert find_names(tmp_path) == ["a.txt"]
    assert "Skipping 1 files" in caplog.text
    write_files(tmp_path, ["c.jsonl.bz2"])
    with pytest.raises(InputError, match=r"Cannot decompress .*c\.jsonl\.bz2"):
        find_names(tmp_path)


def test_linked_directory_is_listed_once_under_its_real_name(tmp_path):
    write_files(tmp_path, ["news/a.txt"])
    (tmp_path / "_latest").symlink_to("news")
    (tmp_path / "news/cycle").symlink_to("..")
    assert find_names(tmp_path) == find_names(tmp_path, "**/*.txt") == ["news/a.txt"]


@pytest.mark.parametrize(
    ("link", "pattern"),
    [("x/b.txt", ""), ("x/b.txt", "x/*.txt"), ("y", ""), ("y", "*/*.txt"), ("y", "**/a.txt")],
)
def test_broken_link_is_refused(tmp_path, link, pattern):
    write_files(tmp_path, ["x/a.txt"])
    (tmp_path / link).symlink_to("missing")
    with pytest.raises(InputError, match=f"{link}: it is a broken link"):
        find_names(tmp_path, pattern)
    assert find_names(tmp_path, "x/a*") == ["x/a.txt"]


def test_unreadable_directory_is_refused_if_it_could_match(tmp_path, monkeypatch):
    write_files(tmp_path, ["open/a.txt", "private/b.txt"])
    list_directory = os.listdir

    def deny_private(path):  # File modes do not restrict root, as which CI runs.
        if path.endswith("/private"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return list_directory(path)

    monkeypatch.setattr(os, "listdir", deny_private)
    for pattern in ("", "*/*.txt", "**/*.txt", "private/*"):
        with pytest.raises(InputError, match="private: Permission denied"):
            find_names(tmp_path, pattern)
    assert find_names(tmp_path, "o*/*.txt") == ["open/a.txt"]


@pytest.mark.parametrize("inputs", [["."], ["*"], ["a.txt", "out.jsonl", "log.txt"]])
def test_redirected_output_is_not_input(tmp_path, inputs):
    write_files(tmp_path, ["a.txt"])
    program = (
        "import sys; from summarizer.corpus.discovery import find_files;"
        "print(*(file.uri for file in find_files(sys.argv[1:])))"
    )
    paths = [tmp_path / name for name in inputs]
    with (tmp_path / "out.jsonl").open("w") as stdout, (tmp_path / "log.txt").open("w") as stderr:
        subprocess.run([sys.executable, "-c", program, *paths], stdout=stdout, stderr=stderr)
    assert (tmp_path / "out.jsonl").read_text() == f"{tmp_path}/a.txt\n"


def test_s3_policy_for_one_prefix_is_sufficient(bucket):
    def deny_other_prefixes(params, **_):
        if not params.get("Key", params.get("Prefix")).startswith("news/"):
            response = {"Error": {"Code": "403"}, "ResponseMetadata": {"HTTPStatusCode": 403}}
            raise ClientError(response, "any")

    write_files(bucket, ["news/a.txt"])
    events = s3.get_client().meta.events
    events.register("provide-client-params.s3", deny_other_prefixes)
    try:
        assert find_names(bucket, "news/") == find_names(bucket, "news/*.txt") == ["news/a.txt"]
        with pytest.raises(InputError, match="access"):
            find_names(bucket, "other/")
    finally:
        events.unregister("provide-client-params.s3", deny_other_prefixes)
