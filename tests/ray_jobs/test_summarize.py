"""`factsum summarize -o` on Ray. The cases that need no Ray are in test_summarize_in_process.py.

Each job takes seconds to start its actors, so a test writes its initial output in process.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import plan_units
from summarizer.io import storage
from summarizer.output.stored_plan import StoredPlan
from tests.samples import (
    EXAMPLE_TEXTS,
    EXAMPLES,
    assert_fused_traceably,
    assert_traceable,
    list_part_files,
    make_articles,
    read_rejects,
    read_rows,
    require_resource,
    write_corpus,
    write_summaries,
)

pytestmark = pytest.mark.usefixtures("small_units")
LEAD_OPTIONS = ("--model", "lead", "--workers", 1)


def test_s3_job_matches_the_python_api(ray, factsum, bucket, corpus, model):
    input_uri, output_uri = f"{bucket}/in/a.jsonl", f"{bucket}/out"
    storage.write_atomic(input_uri, corpus.read_bytes())
    status, stdout, _ = factsum("summarize", f"{bucket}/in", "-o", output_uri, "--words", 40)
    assert (status, stdout) == (0, f"60 summarized into {output_uri}, 0 rejected.\n")
    assert len(list_part_files(output_uri)) > 2
    pairs = zip(read_rows(output_uri), make_articles(60), strict=True)
    for index, (row, input_row) in enumerate(pairs):
        summary = model.summarize(input_row["article"], words=40)
        assert row == {
            "id": input_row["id"],
            "summary": summary.text,
            "units": list(map(asdict, summary.units)),
            "flags": summary.flags,
            "source_text": None,
            "source": {"file": input_uri, "row": index},
        }
        assert_traceable(input_row["article"], row["units"])
    manifest = json.loads(storage.read_bytes(f"{output_uri}/_run.json"))
    assert manifest["counts"] == {"input": 60, "summarized": 60, "rejected": 0}
    assert storage.stat_file(f"{output_uri}/_SUCCESS")


def test_resume_processes_only_missing_work_units_and_new_files(ray, factsum, corpus, tmp_path):
    inputs, output = tmp_path / "in", tmp_path / "out"
    invalid_rows = b'{"id": "blank", "text": " "}\n{oops\n'
    storage.write_atomic(f"{inputs}/a.jsonl", invalid_rows + corpus.read_bytes())
    finished_file = write_corpus(inputs / "b.jsonl", make_articles(40, seed=1))
    write_summaries(inputs, output, "lead")
    expected_rows = read_rows(output)
    deleted_part, *other_parts = list_part_files(output)
    storage.delete_file(deleted_part.uri)
    shutil.rmtree(output / "_rejects")
    # Its size and modification time are unchanged, so only a read could detect the corruption.
    stat = finished_file.stat()
    finished_file.write_bytes(b"?" * stat.st_size)
    os.utime(finished_file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    (inputs / "c.txt").write_text(EXAMPLE_TEXTS[0])

    _, stdout, _ = factsum("summarize", inputs, "-o", output, *LEAD_OPTIONS)
    assert "101 summarized" in stdout
    assert list_part_files(output)[1:-1] == other_parts  # Includes their modification times.
    assert read_rows(output)[:-1] == expected_rows
    assert pq.read_table(output).num_rows == 101
    assert json.loads((output / "_run.json").read_text())["counts"]["input"] == 103
    rejects = read_rejects(output)
    assert [(reject["id"], reject["source"]["row"]) for reject in rejects] == [
        ("blank", 0),
        (f"{inputs}/a.jsonl:1", 1),
    ]
    assert "no words" in rejects[0]["reason"]


def test_overwrite_replaces_the_job_and_enforces_max_rejects(ray, factsum, corpus, tmp_path):
    output = tmp_path / "out"
    write_summaries(corpus, output, "lead")
    (output / "notes.md").write_text("Not written by factsum.")
    (tmp_path / "a.jsonl").write_text('{"text": "Fine."}\n{"text": ""}\n' * 150)
    options = ("--overwrite", "--format", "jsonl", "--limit", 10, *LEAD_OPTIONS)
    status, _, stderr = factsum("summarize", tmp_path / "a.jsonl", "-o", output, *options)
    assert status == 2
    assert "5 of 10 rows" in stderr
    assert [file.uri for file in list_part_files(output)] == [f"{output}/part-000000.jsonl"]
    assert len((output / "part-000000.jsonl").read_text().splitlines()) == 5
    assert (output / "notes.md").exists()
    assert not (output / "_SUCCESS").exists()


def test_other_tools_read_the_output_with_passthrough_columns(ray, factsum, model, tmp_path):
    rows = [
        row | {"year": 2000 + index, "summary": "From the input."}
        for index, row in enumerate(make_articles(40))
    ]
    write_corpus(tmp_path / "desk=news/a.jsonl", [*rows, {"article": ""}])
    output = tmp_path / "out"  # Inside the input directory, so a rerun must exclude it.
    keep = ("--keep", "year", "--keep", "desk", "--keep", "summary")
    for _ in range(2):
        _, stdout, _ = factsum("summarize", tmp_path, "-o", output, *keep, "--workers", 1)
        assert "40 summarized" in stdout
    _, stdout, _ = factsum("summarize", tmp_path, "--format", "jsonl", *keep)
    assert list(map(json.loads, stdout.splitlines())) == read_rows(output)

    expected = [
        (row["id"], model.summarize(row["article"]).text, row["year"], "news", "From the input.")
        for row in rows
    ]
    for frame in (
        pd.read_parquet(output),
        duckdb.read_parquet(f"{output}/*.parquet").df(),
        duckdb.read_parquet(str(output)).df(),
        ray.data.read_parquet(str(output)).to_pandas(),
    ):
        columns = frame[["id", "summary", "year", "desk", "input_summary"]]
        assert sorted(columns.itertuples(index=False, name=None)) == expected


def test_large_job_is_planned_on_workers_and_run_as_several_datasets(
    ray, factsum, corpus, tmp_path, monkeypatch
):
    inputs, output = tmp_path / "in", tmp_path / "out"
    for name in "ab":
        storage.write_atomic(f"{inputs}/{name}.jsonl", corpus.read_bytes())
    monkeypatch.setenv("RAY_ADDRESS", "auto")  # Selects the cluster code path on the session's Ray.
    monkeypatch.setattr("ray_jobs.execution.job_input._MIN_BYTES_TO_SCAN_ON_WORKERS", 0)
    monkeypatch.setattr("ray_jobs.execution.actor_pool._MAX_ITEMS_PER_DATASET", 7)
    _, _, stderr = factsum("summarize", inputs, "-o", output, *LEAD_OPTIONS)
    assert stderr.startswith("Scanning 2 large files")
    work_units = StoredPlan.read(str(output)).units
    assert work_units == plan_units(storage.list_files(str(inputs)), Fields())
    assert len(work_units) > 7
    assert [row["source"]["row"] for row in read_rows(output)] == 2 * list(range(60))


def test_job_resumes_after_a_corrupt_file_is_repaired(ray, factsum, corpus, tmp_path):
    inputs, output = tmp_path / "in", tmp_path / "out"
    storage.write_atomic(f"{inputs}/a.jsonl", corpus.read_bytes())
    compressed = gzip.compress(corpus.read_bytes().splitlines()[0])
    storage.write_atomic(f"{inputs}/b.jsonl.gz", compressed[:-20])
    command = ("summarize", inputs, "-o", output, *LEAD_OPTIONS)
    status, _, stderr = factsum(*command)
    assert status == 2
    assert f"Cannot read {inputs}/b.jsonl.gz" in stderr
    part_files = list_part_files(output)
    progress = f"{len(part_files)} of {len(part_files) + 1} work units are done"
    assert progress in factsum("status", output)[1]

    storage.write_atomic(f"{inputs}/b.jsonl.gz", compressed)
    assert "61 summarized" in factsum(*command)[1]
    sources = [tuple(row["source"].values()) for row in read_rows(output)]
    assert len(set(sources)) == len(sources) == 61
    assert set(part_files) < set(list_part_files(output))
    assert "is finished" in factsum("status", output)[1]


def test_fusion_job_keeps_its_guard_counts_across_a_resume(ray, factsum, tmp_path):
    texts = [*EXAMPLE_TEXTS, *(row["article"] for row in make_articles(3))]
    corpus = write_corpus(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    output = tmp_path / "out"
    command = ("summarize", corpus, "-o", output, "--model", "fusion", "--workers", 1)
    status, stdout, _ = factsum(*command)
    assert status == 0
    for text, row in zip(texts, read_rows(output), strict=True):
        assert_fused_traceably(text, row["summary"], row["units"])
    manifest = json.loads((output / "_run.json").read_text())
    guard = manifest["guard"]
    assert guard["sentences"] == sum(len(row["units"]) for row in read_rows(output))
    assert f"{guard['replaced']} of {guard['sentences']} sentences" in stdout

    (output / "_SUCCESS").unlink()  # As if the driver had died after the last work unit.
    (output / "_run.json").write_text(json.dumps(manifest | {"units_counted": 0, "guard": {}}))
    assert factsum(*command)[1] == stdout
    assert "guard was True, is now False" in factsum(*command, "--no-guard")[2]


def test_summarize_dataset_matches_the_python_api(ray, model):
    from ray_jobs import summarize_dataset

    rows = [{"key": index, "text": text} for index, text in enumerate([*EXAMPLE_TEXTS, ""])]
    results = summarize_dataset(ray.data.from_items(rows), facts=3).take_all()
    *valid_rows, empty_row = sorted(results, key=lambda row: row["key"])
    expected = [model.summarize(text, facts=3).text for text in EXAMPLE_TEXTS]
    assert [row["summary"] for row in valid_rows] == expected
    assert empty_row["summary"] is None
    assert "no words" in empty_row["error"]


def test_unavailable_gpus_are_refused(ray, factsum, tmp_path):
    status, _, stderr = factsum("summarize", EXAMPLES, "-o", tmp_path, "--gpus", 99)
    assert status == 2
    assert "--gpus 99 cannot be met" in stderr


@pytest.mark.slow
def test_local_job_connects_only_to_loopback(model, tmp_path, monkeypatch):
    """The job is traced in its own network namespace, so no other connection could succeed."""
    unshare = ["unshare", "--net", "--map-root-user"]
    has_tools = all(map(shutil.which, ["unshare", "strace", "ip"]))
    require_resource(
        has_tools and not subprocess.call([*unshare, "true"]), "needs strace, ip and unshare"
    )
    monkeypatch.setenv("FACTSUM_CACHE", str(tmp_path / "cache"))  # The export is traced too.
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    trace = tmp_path / "trace"
    subprocess.run(
        [
            *(*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
            *("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg", "-o", trace),
            *(sys.executable, "-m", "ray_jobs", "summarize", EXAMPLES, "-o", tmp_path / "out"),
        ],
        check=True,
    )
    calls = [line for line in trace.read_text().splitlines() if "sa_family=AF_INET" in line]
    assert calls
    assert [call for call in calls if '127.0.0.1"' not in call and '"::1"' not in call] == []
    assert len(read_rows(tmp_path / "out")) == len(EXAMPLE_TEXTS)
