"""From a command's config to its `run_*` function, imported on demand to keep start-up fast."""

import re
from dataclasses import replace
from typing import cast

from ray_jobs.cli.parser import parse_command
from ray_jobs.commands import configs
from ray_jobs.terminal import print_text
from summarizer.errors import InputError

_JOB_NAME_PATTERN = re.compile(r"factsum-[0-9a-f]{12}")


def run_command(config: configs.CommandConfig) -> int:
    """Run the command that `config` describes, print its result, and return its exit status."""
    match config:
        case configs.PipelineConfig():
            from ray_jobs.pipeline.run import run_pipeline

            run_pipeline(config)
        case configs.SummarizeConfig(out=None):
            from ray_jobs.commands.summarize import print_summaries

            print_summaries(config)
        case configs.SummarizeConfig():
            from ray_jobs.commands.summarize import run_summarize

            print_text(run_summarize(config))
        case configs.PrepareConfig():
            from ray_jobs.commands.prepare import run_prepare

            print_text(run_prepare(config))
        case configs.TrainConfig():
            from ray_jobs.commands.train import run_train

            print_text(run_train(config))
        case configs.EvaluateConfig():
            from ray_jobs.commands.evaluate import run_evaluate

            print_text(run_evaluate(config))
        case configs.ReportConfig():
            from ray_jobs.commands.report import run_report

            print_text(run_report(config))
        case configs.StatusConfig() if config.address or _JOB_NAME_PATTERN.fullmatch(
            config.subject
        ):
            from ray_jobs.submission.submit import get_job_status

            print_text(get_job_status(config.subject, config.address))
        case configs.StatusConfig():
            from ray_jobs.commands.status import run_status

            print_text(run_status(config))
        case configs.StopConfig():
            from ray_jobs.submission.submit import stop_job

            print_text(stop_job(config.job, config.address))
        case configs.SubmitConfig():
            from ray_jobs.submission.submit import submit_job

            argv = config.argv[1:] if config.argv[0] == "factsum" else config.argv
            return submit_job(replace(config, argv=argv), _parse_submitted_command(argv))
    return 0


def _parse_submitted_command(argv: tuple[str, ...]) -> configs.StepConfig | configs.PipelineConfig:
    if not argv or argv[0] not in configs.SUBMITTABLE_COMMANDS:
        raise InputError(f"After -- comes a command: {', '.join(configs.SUBMITTABLE_COMMANDS)}.")
    return cast(configs.StepConfig | configs.PipelineConfig, parse_command(argv))
