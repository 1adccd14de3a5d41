"""`factsum run`: a pipeline's steps in order. Each skips the work that it has finished."""

import logging

from ray_jobs.commands.configs import (
    EvaluateConfig,
    PipelineConfig,
    PrepareConfig,
    StepConfig,
    SummarizeConfig,
    TrainConfig,
)
from ray_jobs.commands.evaluate import Evaluation, render_report
from ray_jobs.commands.prepare import run_prepare
from ray_jobs.commands.summarize import run_summarize
from ray_jobs.pipeline.preflight import check_steps
from ray_jobs.pipeline.steps import HUB_PREFIX, Pipeline, format_command, get_hub_copy_path
from ray_jobs.terminal import print_text
from summarizer.errors import InputError, JobError
from summarizer.io import storage
from summarizer.io.metadata import read_metadata, write_metadata

log = logging.getLogger(__name__)


def run_pipeline(config: PipelineConfig) -> None:
    """Run the steps of `config.pipeline`, and print each one's result."""
    pipeline = Pipeline.read(config)
    if config.dry_run:
        print_text("\n".join(map(format_command, pipeline.steps)))
        return
    check_steps(pipeline.steps, pipeline.out)
    for pattern in pipeline.downloads:
        _copy_from_hub(pattern, pipeline.out)
    for step in pipeline.steps:
        log.info("$ %s", format_command(step))
        print_text(_run_step(step, pipeline.out, overwrite=config.overwrite))


def _run_step(step: StepConfig, output_directory: str, *, overwrite: bool) -> str:
    match step:
        case PrepareConfig():
            return run_prepare(step)
        case TrainConfig():
            from ray_jobs.commands.train import run_train  # Imports torch.

            return run_train(step)
        case EvaluateConfig():
            report_uri = storage.resolve_uri(f"{output_directory}/evaluation.json")
            return _run_cached_evaluation(step, report_uri, overwrite=overwrite)
        case SummarizeConfig():
            return run_summarize(step)


def _run_cached_evaluation(step: EvaluateConfig, report_uri: str, *, overwrite: bool) -> str:
    """Evaluate only if the fingerprint differs from that of the report at `report_uri`."""
    evaluation = Evaluation(step)
    if step.job.dry_run:
        return evaluation.describe_work()
    if overwrite:
        storage.delete_file(report_uri)
    fingerprint = evaluation.compute_fingerprint()
    stored = read_metadata(report_uri) or {}
    if stored.get("fingerprint") != fingerprint:
        stored = {"fingerprint": fingerprint, "report": evaluation.compute_report()}
        write_metadata(report_uri, stored)
    return render_report(stored["report"], as_json=step.json)


def _copy_from_hub(pattern: str, output_directory: str) -> None:
    """Copy the files that match `pattern` on the driver, so that workers need no hub access."""
    from httpx2 import HTTPError
    from huggingface_hub import HfFileSystem
    from huggingface_hub.errors import HfHubHTTPError

    hub = HfFileSystem()
    try:
        hub_paths = hub.expand_path(pattern.removeprefix(HUB_PREFIX), recursive=True)
        for hub_path in filter(hub.isfile, hub_paths):
            copy_uri = storage.resolve_uri(get_hub_copy_path(output_directory, hub_path))
            if not storage.stat_file(copy_uri):
                log.info("Copying %s%s.", HUB_PREFIX, hub_path)
                storage.write_atomic(copy_uri, hub.cat_file(hub_path))
    except FileNotFoundError:
        raise InputError(f"There is no file at {pattern}. Check the path.") from None
    except (HfHubHTTPError, HTTPError) as error:
        raise JobError(f"Cannot copy {pattern} from the Hugging Face hub: {error}") from None
