"""`factsum train`: prepare any raw data, plan the run, and execute it on Ray."""

import logging
from collections.abc import Sequence

from ray_jobs.commands.configs import PrepareConfig, TrainConfig
from ray_jobs.commands.prepare import run_prepare
from ray_jobs.execution.cluster import check_cluster
from ray_jobs.startup import start_ray
from summarizer.corpus.discovery import MANIFEST_NAME
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.models.bundle import Bundle
from summarizer.training.checkpoints import Checkpoints
from summarizer.training.initialization import initialize_model
from summarizer.training.plan import check_output_directory, plan_training

log = logging.getLogger(__name__)


def run_train(config: TrainConfig) -> str:
    """Train the component that `config` names, and return the command's closing line."""
    job = config.job
    validation_inputs = [config.validation] if config.validation else []
    raw_inputs = [uri for uri in (*config.data, *validation_inputs) if not _is_prepared(uri)]
    if job.limit and set(config.data).isdisjoint(raw_inputs):
        raise InputError("--limit applies only to documents that are not prepared. Use --steps.")
    if raw_inputs:
        _check_before_preparing(config, raw_inputs)
    data = _prepare_inputs(config, config.data, raw_inputs, "train")
    validation = _prepare_inputs(config, validation_inputs, raw_inputs, "validation")
    if not job.dry_run:
        check_cluster(reads=[*data, *validation], writes=[config.out], gpus=job.gpus)
    elif raw_inputs:
        return "The number of training steps depends on how many of those rows are usable."
    plan = plan_training(
        config.part,
        data,
        config.out,
        validation=next(iter(validation), None),
        start_from=config.start_from,
        from_scratch=config.from_scratch,
        recipe=config.recipe,
        bases=config.base,
        steps=config.steps,
        overwrite=config.overwrite,
        dry_run=job.dry_run,
    )
    if job.dry_run:
        document_count, settings = len(plan.read_examples()[0]), plan.settings
        steps = settings.compute_total_steps(document_count)
        return f"{steps:,} steps of {settings.batch_size} documents, drawn from {document_count:,}."
    if not plan.checkpoints.is_finished:
        start_ray()
        from ray_jobs.training.launcher import train_on_ray

        train_on_ray(plan, workers=job.workers, gpus=job.gpus)
    return _format_result(config)


def _is_prepared(uri: str) -> bool:
    return storage.stat_file(f"{storage.resolve_uri(uri)}/{MANIFEST_NAME}") is not None


def _check_before_preparing(config: TrainConfig, raw_inputs: list[str]) -> None:
    """Raise the errors that do not depend on the data, because preparing it can take hours."""
    if config.part == "splitter":
        raise InputError(
            f"A splitter is trained on a parser's output. Prepare {raw_inputs[0]} with "
            "--parser spacy."
        )
    check_output_directory(config.out, config.start_from)
    Checkpoints(storage.resolve_uri(config.out)).read_manifest()
    initialize_model(
        config.part,
        start_from=config.start_from,
        from_scratch=config.from_scratch,
        recipe=config.recipe,
        bases=config.base,
    )


def _prepare_inputs(
    config: TrainConfig, inputs: Sequence[str], raw_inputs: list[str], split: str
) -> list[str]:
    """Return `inputs` as prepared directories. The raw ones go into `RUN/_prepared/<split>`."""
    directories = [uri for uri in inputs if uri not in raw_inputs]
    if unprepared := tuple(uri for uri in inputs if uri in raw_inputs):
        prepare_config = PrepareConfig(
            inputs=unprepared,
            out=f"{config.out.rstrip('/')}/_prepared/{split}",
            model=config.start_from or "facts",
            overwrite=config.overwrite,
            job=config.job,
        )
        log.info("%s", run_prepare(prepare_config))
        directories.append(prepare_config.out)
    return directories


def _format_result(config: TrainConfig) -> str:
    bundle_uri = f"{config.out.rstrip('/')}/bundle"
    scores = Bundle.load(bundle_uri).get_component(config.part).metadata["scores"]
    line = f"Wrote {bundle_uri}: {', '.join(f'{name} {value:g}' for name, value in scores.items())}"
    if scores["step"] == 0:
        line += (
            f". Every checkpoint scored below {config.start_from}, so its {config.part} component "
            "is unchanged. Try more data or a lower learning rate."
        )
    return line
