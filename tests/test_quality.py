"""Quality regression tests for the shipped models, on a fixed sample of validation articles.

Each threshold is below the measured value by a margin for the differences between CPUs. Lead-3
fails every one of them.
"""

from dataclasses import asdict

import numpy as np
import pyarrow.parquet as pq
import pytest

from summarizer.evaluation.metrics import build_report, compute_metrics
from summarizer.labels.prepared import split_reference_lines
from tests.samples import assert_fused_traceably, assert_traceable

pytestmark = pytest.mark.slow


def summarize_sample(model, shared, step):
    """Summarize every `step`-th article. Return the (text, summary) pairs and their scores."""
    rows = pq.read_table(shared / "data/cnndm-raw/validation.parquet").to_pylist()[::step]
    texts = [row["article"] for row in rows]
    references = ["\n".join(split_reference_lines(row["highlights"])) for row in rows]
    summaries = list(model.summarize_many(texts))
    metrics = [
        compute_metrics(model.splitter.split(text), reference, [summary])
        for text, reference, summary in zip(texts, references, summaries, strict=True)
    ]
    [scores] = build_report(["model"], np.array(metrics))["systems"]
    return list(zip(texts, summaries, strict=True)), scores


def test_facts_model_outscores_lead_baselines(model, shared):
    pairs, scores = summarize_sample(model, shared, step=10)
    assert len(pairs) == 300
    for text, summary in pairs:
        assert_traceable(text, list(map(asdict, summary.units)))
    assert scores["over_lead3"]["rouge1"]["mean"] >= 2.3
    assert scores["over_lead3"]["rouge2"]["mean"] >= 1.3
    assert scores["over_equal_lead"]["rouge1"]["mean"] >= 2.3
    assert scores["cut_lines"] >= 10


def test_fusion_model_outscores_lead_baselines(fusion, shared):
    pairs, scores = summarize_sample(fusion, shared, step=50)
    assert len(pairs) == 60
    for text, summary in pairs:
        assert_fused_traceably(text, summary.text, list(map(asdict, summary.units)))
    assert scores["over_lead3"]["rouge1"]["mean"] >= 1
    assert scores["over_equal_lead"]["rouge1"]["low"] > 0
    assert scores["cut_lines"] >= 4
    assert scores["fused_lines"] >= 1
