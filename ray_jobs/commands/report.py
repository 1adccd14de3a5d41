"""`factsum report`: an HTML page about a job's summaries."""

from ray_jobs.commands.configs import ReportConfig
from summarizer.report.page import write_report


def run_report(config: ReportConfig) -> str:
    """Write the page that `config` describes, and return the closing line."""
    write_report(config.summaries, config.out, config.reference_field)
    return f"Wrote {config.out}."
