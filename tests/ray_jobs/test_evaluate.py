"""`factsum evaluate`. The shipped models' quality is in tests/test_quality.py."""

import json
import pickle

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

from ray_jobs.execution.job_config import JobConfig
from ray_jobs.execution.job_input import JobInput
from summarizer.corpus.reader import FileSplit, RecordReader
from summarizer.corpus.rejects import process_records
from summarizer.errors import JobError
from summarizer.evaluation.metrics import build_report, format_report
from summarizer.io import storage
from summarizer.output.status import read_status
from summarizer.output.stored_summaries import StoredSummaries
from summarizer.stages.evaluate import EvaluateStage
from tests.samples import list_part_files, make_articles, write_corpus, write_summaries


def open_stored_evaluation(corpus, directory):
    """Return a worker's copy of the stage that scores `directory`, and a reader of `corpus`."""
    job_input = JobInput([str(corpus)], JobConfig(), needs_reference=True)
    stored_summaries = {"out": StoredSummaries.open(str(directory), job_input.files)}
    stage = EvaluateStage(summarize_stages=[], stored_summaries=stored_summaries)
    stage.load()
    stage = pickle.loads(pickle.dumps(stage))
    stage.setup()
    return stage, RecordReader(job_input.fields)


def test_report_matches_rouge_score(ray, factsum, model, tmp_path):
    rows = [row | {"desk": "ab"[index % 3 == 0]} for index, row in enumerate(make_articles(30))]
    corpus, directory = write_corpus(tmp_path / "a.jsonl", rows), tmp_path / "out"
    write_summaries(corpus, directory, "facts")
    systems = ("--model", "facts", "--model", "lead", "--summaries", directory)
    report = json.loads(factsum("evaluate", corpus, *systems, "--by", "desk", "--json")[1])
    facts, lead, stored = report["systems"]

    scorer = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True)
    scores = [scorer.score(row["highlights"], model.summarize(row["article"]).text) for row in rows]
    for metric in scorer.rouge_types:
        values = 100 * np.array([score[metric].fmeasure for score in scores])
        assert facts[metric] == pytest.approx(values.mean(), abs=0.006)
        group_value = report["groups"]["b"]["systems"][0][metric]
        assert group_value == pytest.approx(values[::3].mean(), abs=0.006)
        gain = facts["over_lead3"][metric]
        assert gain["mean"] == pytest.approx(values.mean() - report["lead3"][metric], abs=0.011)
        assert gain["low"] < gain["mean"] < gain["high"]
        # The lead model equals both baselines.
        assert set(lead["over_lead3"][metric].values()) == {0}
        assert set(lead["over_equal_lead"][metric].values()) == {0}
    assert stored == facts | {"name": str(directory)}
    assert f"{facts['over_lead3']['rouge1']['mean']:+.2f} [" in format_report(report)


def test_confidence_interval_is_that_of_the_paired_mean():
    rng = np.random.default_rng(1)
    metrics = np.repeat(rng.normal(40, 10, size=(400, 1, 10)), 2, axis=1)
    metrics[:, 1, 0] += rng.normal(3, 2, size=400)
    gain = build_report(["system"], metrics)["systems"][0]["over_lead3"]["rouge1"]
    assert gain["high"] - gain["low"] == pytest.approx(2 * 1.96 * 2 / 400**0.5, rel=0.15)


def test_work_unit_reads_only_the_covering_part_file(corpus, small_units, tmp_path):
    write_summaries(corpus, tmp_path, "lead")
    units = read_status(str(tmp_path)).plan.units
    first_part, _, *later_parts = list_part_files(tmp_path)
    assert later_parts
    for part_file in (first_part, *later_parts):
        storage.write_atomic(part_file.uri, b"{damaged")

    stage, reader = open_stored_evaluation(corpus, tmp_path)
    records = reader.read_unit(units[1].pieces)
    result = process_records(records, stage)
    assert (len(result.rows), result.rejects) == (len(records), [])
    for row in result.rows:
        lead3_metrics, stored_metrics = row["metrics"]
        assert stored_metrics[:3] == lead3_metrics[:3]
    # A damaged part file fails the job. Rejecting its rows would bias the report.
    with pytest.raises(JobError, match=first_part.uri):
        process_records(reader.read_unit(units[0].pieces), stage)


def test_row_without_a_stored_summary_is_rejected(tmp_path):
    rows = [*make_articles(2), {"article": "", "highlights": "It closed."}]
    corpus = write_corpus(tmp_path / "a.jsonl", rows)
    write_summaries(corpus, tmp_path / "out", "lead")
    stage, reader = open_stored_evaluation(corpus, tmp_path / "out")
    result = process_records(reader.read_unit([FileSplit(str(corpus), rows=3)]), stage)
    assert len(result.rows) == 2
    assert [reject["reason"] for reject in result.rejects] == ["out has no summary of this row."]


def test_summaries_of_a_changed_file_are_refused(factsum, tmp_path):
    corpus = write_corpus(tmp_path / "a.jsonl", make_articles(2))
    write_summaries(corpus, tmp_path / "out", "lead")
    write_corpus(corpus, make_articles(2)[::-1])
    status, _, message = factsum("evaluate", corpus, "--summaries", tmp_path / "out")
    assert status == 2
    assert "has changed since" in message


def test_references_are_required(factsum, tmp_path):
    (tmp_path / "a.txt").write_text("The mill closed.")
    status, _, message = factsum("evaluate", tmp_path)
    assert status == 2
    assert "--reference-field" in message
