"""The stages, and the fingerprints of the jobs that run them. Ray is not started."""

import pickle
from dataclasses import replace

import pyarrow as pa
import pytest

from ray_jobs.execution.executor import OutputJob, StageRunner
from ray_jobs.execution.job_config import JobConfig
from ray_jobs.execution.job_input import JobInput
from summarizer.corpus.reader import Record
from summarizer.errors import InputError
from summarizer.models.registry import ModelConfig
from summarizer.options import SummaryOptions
from summarizer.runtime.engine import resolve_precision
from summarizer.stages.evaluate import EvaluateStage
from summarizer.stages.prepare import PrepareStage
from summarizer.stages.summarize import SummarizeStage
from summarizer.text.version import RULES_VERSION
from tests.samples import make_articles


@pytest.fixture(scope="module")
def stages():
    lead = ModelConfig.from_name_or_path("lead")
    summarize = SummarizeStage(model=lead, options=SummaryOptions(words=30))
    evaluate = EvaluateStage(summarize_stages=[replace(summarize)])
    return {stage.name: stage for stage in (summarize, PrepareStage(model=lead), evaluate)}


@pytest.mark.parametrize("name", ["summarize", "prepare", "evaluate"])
def test_pickled_stage_returns_rows_of_its_schema(stages, name):
    records = [
        Record(file="a", row=index, text=row["article"], reference=row["highlights"])
        for index, row in enumerate(make_articles(3))
    ]
    stages[name].load()
    stage = pickle.loads(pickle.dumps(stages[name]))
    stage.setup()
    rows = stage.process_batch(records).rows
    assert len(rows) == len(records)
    assert pa.Table.from_pylist(rows, stage.schema).to_pylist() == rows


@pytest.mark.parametrize("name", ["summarize", "prepare"])
def test_fingerprint_holds_resolved_precision_and_rules_version(stages, name):
    fingerprint = stages[name].get_fingerprint()
    assert fingerprint["precision"] == resolve_precision("auto", gpu=False) != "auto"
    assert fingerprint["rules_version"] == RULES_VERSION


def test_job_resumes_on_the_device_type_of_its_precision(corpus, tmp_path):
    def open_job(gpus):
        stage, config = SummarizeStage(model=model), JobConfig(gpus=gpus)
        runner = StageRunner(stage, JobInput([str(corpus)], config), config)
        return OutputJob(runner, str(tmp_path), format="parquet")

    model = ModelConfig.from_name_or_path("facts")
    open_job(gpus=1).output.acquire_lease()
    resumed = open_job(gpus=None)
    assert resumed.output.status.manifest["fingerprint"]["precision"] == "bf16"
    assert resumed.use_gpu is True
    with pytest.raises(InputError, match="precision was 'bf16'"):
        open_job(gpus=0)
