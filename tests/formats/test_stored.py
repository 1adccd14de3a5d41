"""The files of every format version can still be read. `record.py` wrote the archives."""

import json
import tarfile
from pathlib import Path

import pytest
import torch

from summarizer import InputError, Summarizer
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import FileSplit
from summarizer.io import s3, storage
from summarizer.io.metadata import FORMAT_VERSION
from summarizer.output.manifest import JobOutput
from summarizer.output.status import read_status
from summarizer.output.stored_summaries import StoredSummaries
from summarizer.training.data import PreparedData
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from tests.output.jobs import complete_job
from tests.samples import make_articles, read_rejects, read_rows

BUCKET, CPU = "s3://stored", torch.device("cpu")
INPUT, OUTPUT, PREPARED = f"{BUCKET}/in", f"{BUCKET}/out", f"{BUCKET}/prepared"
SUMMARIZE = ("summarize", INPUT, "-o", OUTPUT, "--model", "bundle", "--precision", "fp32")
EARLIER_VERSIONS = range(1, FORMAT_VERSION)


@pytest.fixture(params=[*EARLIER_VERSIONS, FORMAT_VERSION], autouse=True)
def version(request, s3_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name(f"v{request.param}.tar.xz")) as archive:
        archive.extractall(filter="data")
    s3.get_client().create_bucket(Bucket="stored")
    for file in storage.list_files(BUCKET):
        storage.delete_file(file.uri)
    for path in filter(Path.is_file, Path("bucket").rglob("*")):
        storage.write_atomic(f"{BUCKET}/{path.relative_to('bucket')}", path.read_bytes())
    assert json.loads(Path("bundle/bundle.json").read_text())["format_version"] == request.param
    return request.param


def plan_stored_run():
    return plan_training("facts", [PREPARED], "run", recipe="recipe.toml", start_from="bundle")


def open_stored_output(**options):
    fingerprint = read_status(OUTPUT).manifest["fingerprint"]
    return JobOutput(OUTPUT, find_files([INPUT]), Fields(), fingerprint, **options)


def test_output_opens_in_status_report_and_stored_summaries(factsum):
    assert f"8 summarized into {OUTPUT}, 1 rejected" in factsum("status", OUTPUT)[1]
    assert factsum("report", OUTPUT, "-o", "page.html")[0] == 0
    assert make_articles(8)[7]["highlights"].split(" won ")[0] in Path("page.html").read_text()
    stored = StoredSummaries.open(OUTPUT, find_files([INPUT]))
    summaries = stored.read_summaries([FileSplit(f"{INPUT}/a.tsv")]).values()
    assert [summary.text for summary in summaries] == [row["summary"] for row in read_rows(OUTPUT)]
    assert len(summaries) == 8


@pytest.mark.parametrize("version", [1], indirect=True)
def test_evaluate_scores_the_oldest_output(ray, factsum):
    options = ("--summaries", OUTPUT, "--json", "--max-rejects", 0.2)
    status, output, messages = factsum("evaluate", INPUT, *options)
    assert status == 0, messages
    assert (json.loads(output)["rejected"], OUTPUT in output) == (1, True)


@pytest.mark.parametrize("version", [2, FORMAT_VERSION], indirect=True)
def test_guard_counts_are_read_from_the_manifest_and_from_sidecars():
    status = read_status(OUTPUT)
    assert status.manifest["guard"]["sentences"] >= 8
    assert status.count_rows().counters == status.part_files.count_rows(0).counters
    assert status.count_rows().counters["sentences"] == status.manifest["guard"]["sentences"]


@pytest.mark.parametrize("version", EARLIER_VERSIONS, indirect=True)
def test_earlier_job_is_refused_and_can_be_overwritten(factsum):
    storage.write_atomic(f"{INPUT}/b.txt", b"The mill closed.")
    files = storage.list_files(OUTPUT)
    status, _, message = factsum(*SUMMARIZE, "--facts", 3)
    assert (status, storage.list_files(OUTPUT)) == (2, files)
    assert "another factsum release" in message
    assert "--overwrite" in message
    with pytest.raises(InputError, match="another factsum release"):
        open_stored_output()  # Even with an equal fingerprint.
    open_stored_output(overwrite=True).acquire_lease()
    assert storage.list_relative_names(OUTPUT) == ["_plan.json", "_run.json", "_writer.json"]
    assert len(complete_job(open_stored_output()).status.plan.files) == 2


@pytest.mark.parametrize("version", [FORMAT_VERSION], indirect=True)
def test_job_of_the_current_version_accepts_new_input():
    rows = read_rows(OUTPUT)
    storage.write_atomic(f"{INPUT}/b.txt", b"The mill closed.")
    assert complete_job(open_stored_output()).counts.success_count == 9
    assert (read_rows(OUTPUT)[:8], len(read_rejects(OUTPUT))) == (rows, 1)


@pytest.mark.parametrize("version", EARLIER_VERSIONS, indirect=True)
def test_repeating_an_earlier_prepare_leaves_its_data_unchanged(factsum):
    files = storage.list_files(PREPARED)
    status, output, messages = factsum("prepare", INPUT, "-o", PREPARED)
    assert (status, output[:10]) == (0, "8 prepared"), messages
    assert storage.list_files(PREPARED) == files


def test_prepared_data_has_all_labels():
    examples = PreparedData.open([PREPARED]).read().take(range(8))
    for example, row in zip(examples, make_articles(8), strict=True):
        document, [group] = example.document, example.groups
        assert document.text == row["article"]
        assert document.get_text(document.facts[example.oracle_facts[0]]) in f"{row['highlights']}."
        assert document.get_text(document.sentences[group.best_match]) == f"{row['highlights']}."


def test_training_resumes_from_the_checkpoint():
    reports = []
    train(plan_stored_run(), CPU, reports.append)
    assert [report["step"] for report in reports] == [2]
    name = "splitter.safetensors"
    assert Path("run/bundle", name).read_bytes() == Path("bundle", name).read_bytes()


def test_bundle_reproduces_the_stored_scores():
    model = Summarizer.load("bundle", precision="fp32")
    for row, stored_row in zip(make_articles(8), read_rows(OUTPUT), strict=True):
        # Selection rules change between releases, and a line of context has its group's score.
        units = model.summarize(row["article"], words=500).units
        scores = {unit.spans[0].start: pytest.approx(unit.score, abs=1e-4) for unit in units}
        assert any(
            scores.get(unit["spans"][0]["start"]) == unit["score"] for unit in stored_row["units"]
        )


@pytest.mark.parametrize("version", [FORMAT_VERSION], indirect=True)
def test_later_version_is_refused(factsum):
    later_metadata = json.dumps({"format_version": FORMAT_VERSION + 1}).encode()
    for uri in ("bundle/bundle.json", "run/_train.json", f"{PREPARED}/_run.json"):
        original = storage.read_bytes(uri)
        storage.write_atomic(uri, later_metadata)
        with pytest.raises(InputError, match="Upgrade factsum"):
            plan_stored_run()
        storage.write_atomic(uri, original)
    storage.write_atomic(f"{OUTPUT}/_run.json", later_metadata)
    for command in (SUMMARIZE, ("status", OUTPUT)):
        status, _, message = factsum(*command)
        assert (status, "Upgrade factsum" in message) == (2, True)
