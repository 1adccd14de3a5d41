"""Overwriting and resuming a job."""

import json
import re

import pytest

from summarizer import InputError
from summarizer.io import storage
from summarizer.output.status import describe_status, read_finished_status, read_status
from tests.output.jobs import complete_job, open_output, write_unit
from tests.samples import read_rows, write_corpus

COUNTERS = {"sentences": 4, "replaced": 1, "flags/not_english": 2}


def list_output(root):
    return set(storage.list_relative_names(f"{root}/out"))


def add_input(root):
    write_corpus(root / "in/b.jsonl", [{"text": "The mill closed."}])


def test_overwrite_deletes_the_listed_files_and_no_other(root):
    output = open_output(root, keep=["title"])
    output.get_or_create_metadata("kept", lambda: {"names": ["title"]})
    complete_job(output, COUNTERS)
    add_input(root)
    complete_job(open_output(root, keep=["title"]))
    user_names = {"notes.txt", ".notes.txt.0123abcd.tmp", "_rejects/notes.txt", "old/_plan.json"}
    for name in (*user_names, ".part-000001.parquet.0123abcd.tmp"):
        storage.write_atomic(f"{root}/out/{name}", b"Text.")
    assert {"_plan-1.json", "_kept.json", "_counters/part-000002.jsonl"} < list_output(root)
    open_output(root, format="jsonl", overwrite=True).acquire_lease()
    assert list_output(root) == user_names | {"_run.json", "_plan.json", "_writer.json"}


@pytest.mark.parametrize(
    "name",
    [
        "part-000009.parquet",
        "part-000000.jsonl",
        "part-0000001.parquet",
        "_rejects/part-000009.jsonl",
        "_rejects/part-000000.parquet",
        "_plan-7.json",
        "_kept.json",
        "_keywords.json",
    ],
)
def test_overwrite_refuses_an_unlisted_file_with_a_reserved_name(root, name):
    complete_job(open_output(root))
    storage.write_atomic(f"{root}/out/{name}", b"Text.")
    with pytest.raises(InputError, match=f"{re.escape(name)}, which factsum did not write"):
        open_output(root, overwrite=True)


@pytest.mark.parametrize("deletion_count", range(1, 8))
def test_interrupted_overwrite_can_be_repeated(root, monkeypatch, deletion_count):
    complete_job(open_output(root))
    add_input(root)
    complete_job(open_output(root))
    delete_file, deleted_uris = storage.delete_file, []

    def delete_until_interrupted(uri):
        if len(deleted_uris) == deletion_count:
            raise KeyboardInterrupt
        deleted_uris.append(uri)
        delete_file(uri)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "delete_file", delete_until_interrupted)
        open_output(root, words=20, overwrite=True).acquire_lease()
    complete_job(open_output(root, words=20, overwrite=True))
    assert len(read_rows(f"{root}/out")) == 12


def test_counters_survive_a_resume_and_new_input(root):
    output = open_output(root)
    write_unit(output, output.acquire_lease(), output.units[1], COUNTERS)
    assert read_status(f"{root}/out").count_rows().counters == COUNTERS
    complete_job(open_output(root), COUNTERS)
    add_input(root)
    complete_job(open_output(root), COUNTERS)
    manifest = json.loads((root / "out/_run.json").read_text())
    assert manifest["counts"] == {"input": 13, "summarized": 12, "rejected": 1}
    assert manifest["guard"] == {"sentences": 16, "replaced": 4}
    assert manifest["counters"] == {"flags/not_english": 8}
    assert "4 of 16 sentences" in describe_status(f"{root}/out")


def test_status_has_no_guard_line_without_guard_counters(root):
    complete_job(open_output(root), {"flags/not_english": 1})
    assert "guard" not in describe_status(f"{root}/out").replace(str(root), "")


def test_job_of_other_rules_is_refused_and_the_remedy_works(root):
    output = open_output(root, rules_version=1)
    write_unit(output, output.acquire_lease(), output.units[0])
    with pytest.raises(InputError, match=r"another factsum release began.*--overwrite"):
        open_output(root, rules_version=2)
    assert len(open_output(root, rules_version=2, overwrite=True).pending_units) == 3


def test_status_of_an_unfinished_older_job_does_not_advise_resuming(root):
    open_output(root).acquire_lease()
    assert "repeat its `factsum summarize` command" in describe_status(f"{root}/out")
    path = root / "out/_run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    assert "--overwrite" in describe_status(f"{root}/out")
    with pytest.raises(InputError, match="cannot resume it"):
        read_finished_status(f"{root}/out", "summarize")


def test_prepared_data_of_another_release_is_reused_but_never_extended(root):
    complete_job(open_output(root, stage="prepare", rules_version=1, splitter="old"))
    settings = {"stage": "prepare", "rules_version": 2, "splitter": "new"}
    assert open_output(root, **settings).is_up_to_date
    with pytest.raises(InputError, match="another factsum release"):
        open_output(root, **settings, parser="spacy")
    add_input(root)
    with pytest.raises(InputError, match="another factsum release"):
        open_output(root, **settings)
    (root / "in/b.jsonl").unlink()
    (root / "out/part-000001.parquet").unlink()
    with pytest.raises(InputError, match="another factsum release"):
        open_output(root, **settings)
