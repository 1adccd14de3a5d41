"""Compare factsum with other summarizers on the same articles and cores: `make bench`.

    python -m benchmarks.speed TEST.parquet MORE.parquet...

The Ray jobs run on articles from all the files. Then every system runs as one process per core on
a cased subset of TEST, since BART was trained on cased text. The systems are interleaved, and each
repetition has a different shard of the subset.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.stock import run_stock_pipeline
from benchmarks.systems import SYSTEM_NAMES
from benchmarks.timing import (
    SMALL_JOB_ARTICLE_COUNT,
    Timing,
    run_factsum,
    sample_evenly,
    time_jobs,
    time_processes,
)
from ray_jobs.execution.cluster import get_resource_count
from ray_jobs.startup import start_ray
from summarizer import Summarizer
from summarizer.evaluation.metrics import METRICS, compute_paired_difference
from summarizer.labels.rouge import compute_rouge
from summarizer.models.facts.settings import read_settings
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.training.recipe import load_recipe

RESULTS_PATH = Path("out/bench.json")
RAY_SYSTEM_NAMES = ("facts", "stock", "fusion")
UNTRAINED_SYSTEM = "paper"

type Rows = list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class Measurement:
    """One run of the system `name`: its `timing`, and its `summaries` by article id."""

    name: str
    timing: Timing
    summaries: dict[str, str]


def run_ray_job(name: str, input_path: str, output_directory: str) -> None:
    """Summarize `input_path` with a factsum model, or with the stock pipeline on its encoder."""
    if name != "stock":
        run_factsum("summarize", input_path, "-o", output_directory, "--model", name, "--gpus", 0)
        return
    settings, _ = read_settings(load_recipe("default")["facts"])
    run_stock_pipeline(
        input_path,
        output_directory,
        model_directory=str(PretrainedResolver().resolve(settings.base).directory),
        layer_count=settings.layers,
        actor_count=get_resource_count("CPU"),
    )


def measure_ray_job(name: str, rows: Rows) -> Measurement:
    with tempfile.TemporaryDirectory() as directory:
        for size in (SMALL_JOB_ARTICLE_COUNT, len(rows)):
            table = pa.Table.from_pylist(sample_evenly(rows, size))
            pq.write_table(table, f"{directory}/{size}.parquet")
        timing = time_jobs(
            lambda size: run_ray_job(name, f"{directory}/{size}.parquet", f"{directory}/{size}"),
            len(rows),
        )
        output_rows = pq.read_table(f"{directory}/{len(rows)}").to_pylist()
    return Measurement(name, timing, {row["id"]: row["summary"] for row in output_rows})


def measure_processes(name: str, rows: Rows) -> Measurement:
    texts, ids = [row["article"] for row in rows], [row["id"] for row in rows]
    timing, summaries = time_processes(name, texts, get_resource_count("CPU"))
    return Measurement(name, timing, dict(zip(ids, summaries, strict=True)))


def score_summaries(
    summaries: dict[str, str], references: dict[str, str], ids: list[str]
) -> np.ndarray:
    """Return the ROUGE scores (0 to 100) of the articles `ids`, of shape (articles, 3)."""
    return 100 * np.array([compute_rouge(references[key], summaries[key]) for key in ids])


def aggregate_measurements(
    measurements: list[Measurement], references: dict[str, str]
) -> Iterator[dict[str, Any]]:
    """Yield one result per system, with its median rates and its ROUGE scores."""
    timings_by_name: dict[str, list[Timing]] = defaultdict(list)
    summaries: dict[str, dict[str, str]] = defaultdict(dict)
    for measurement in measurements:
        timings_by_name[measurement.name].append(measurement.timing)
        summaries[measurement.name] |= measurement.summaries

    for name, timings in timings_by_name.items():
        ids, rates = sorted(summaries[name]), [timing.steady_rate for timing in timings]
        result: dict[str, Any] = {
            "name": name,
            "articles": len(ids),
            "rate": median(rates),
            "rates": rates,
            "megabytes": max(timing.peak_megabytes for timing in timings),
        }
        if end_to_end_rates := [each.end_to_end_rate for each in timings if each.end_to_end_rate]:
            result["end_to_end_rate"] = median(end_to_end_rates)
        else:
            result["summaries"] = summaries[name]  # For benchmarks.entailment.
        if name != UNTRAINED_SYSTEM:
            scores = score_summaries(summaries[name], references, ids)
            facts_scores = score_summaries(summaries["facts"], references, ids)
            result |= zip(METRICS[:2], scores.mean(axis=0)[:2].tolist(), strict=True)
            result["over_facts"] = compute_paired_difference(scores - facts_scores)
        yield result


def format_result(result: dict[str, Any]) -> str:
    line = "{name}, {articles} articles: {rate:.3g} per second in steady state".format(**result)
    line += f" ({min(result['rates']):.3g} to {max(result['rates']):.3g})"
    if "end_to_end_rate" in result:
        line += f", {result['end_to_end_rate']:.3g} end to end"
    line += f", {result['megabytes']:.0f} MB"
    if "rouge1" in result:
        line += ", ROUGE-1 {rouge1:.2f}, ROUGE-2 {rouge2:.2f}".format(**result)
        interval = "{mean:+.1f} [{low:+.1f}, {high:+.1f}]".format(**result["over_facts"]["rouge1"])
        line += f", ROUGE-1 minus that of facts {interval}"
    return line


def read_articles(path: str) -> Rows:
    rows = pq.read_table(path, columns=["article", "highlights"]).to_pylist()
    return [row | {"id": f"{path}:{index}"} for index, row in enumerate(rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="Parquet with the columns article and highlights")
    parser.add_argument("--count", type=int, default=5000, help="articles in a job")
    parser.add_argument("--fusion-count", type=int, default=800, help="articles in a fusion job")
    parser.add_argument("--subset", type=int, default=100, help="articles for the process runs")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    test_rows, *other_rows = map(read_articles, args.files)
    rows = sample_evenly([*chain(test_rows, *other_rows)], args.count)
    subset = sample_evenly([row for row in test_rows if not row["article"].islower()], args.subset)

    start_ray()
    import ray.data

    ray.data.DataContext.get_current().enable_progress_bars = False
    for name in ("facts", "fusion"):
        Summarizer.load(name)  # Fills the export cache, which is not timed.
    measurements: dict[str, list[Measurement]] = {"jobs": [], "processes": []}
    for repetition in range(args.repeats):
        for name in RAY_SYSTEM_NAMES:
            job_rows = sample_evenly(rows, args.fusion_count) if name == "fusion" else rows
            measurements["jobs"].append(measurement := measure_ray_job(name, job_rows))
            print(name, measurement.timing, flush=True)
        for name in SYSTEM_NAMES:
            measurement = measure_processes(name, subset[repetition :: args.repeats])
            measurements["processes"].append(measurement)
            print(name, measurement.timing, flush=True)

    references = {row["id"]: row["highlights"] for row in rows + subset}
    results = {
        mode: list(aggregate_measurements(runs, references)) for mode, runs in measurements.items()
    }
    RESULTS_PATH.parent.mkdir(exist_ok=True)
    RESULTS_PATH.write_text(json.dumps(results | {"subset": subset}))
    for mode, articles in (("jobs", rows), ("processes", subset)):
        word_count = np.mean([len(row["article"].split()) for row in articles])
        core_count = get_resource_count("CPU")
        print(f"\nAs {mode} on {core_count} cores, {word_count:.0f} words per article:")
        print(*map(format_result, results[mode]), sep="\n")


if __name__ == "__main__":
    main()
