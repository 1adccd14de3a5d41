"""`factsum status OUT`: the progress of the job in an output directory."""

from ray_jobs.commands.configs import StatusConfig
from summarizer.output.status import describe_status


def run_status(config: StatusConfig) -> str:
    """Describe the job in the output directory `config.subject`."""
    return describe_status(config.subject)
