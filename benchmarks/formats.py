"""Accuracy on real web pages, and the conversion time of each format at two sizes.

    python -m benchmarks.formats pages web_pages.parquet [--show]
    python -m benchmarks.formats timing

Times are CPU seconds, including those of the conversion subprocess.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq

from summarizer import Summarizer
from summarizer.conversion.markup import convert_markup
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import FileSplit, read_records
from summarizer.labels.rouge import tokenize_terms
from tests.conversion.writers import WRITERS, Article, write_html
from tests.samples import make_articles

_MIN_BIGRAM_SHARE = 0.8
_SECTION_COUNTS = (180, 1800)  # About 31 and 310 pages of PDF.
_MIN_MEASURED_SECONDS = 2
_PAGE_COUNTS = (1_000, 10_000)


def measure_web_pages(path: Path, show: bool = False) -> list[float]:
    """Return, for each page at `path`, the share of its summary's bigrams in its article text."""
    model, shares = Summarizer.load(threads=1), []
    for row in pq.read_table(path).to_pylist():
        summary = model.summarize(row["html"]).text
        expected = set(pairwise(tokenize_terms(row["article_text"])))
        bigrams = [pair for line in summary.split("\n") for pair in pairwise(tokenize_terms(line))]
        shares.append(sum(bigram in expected for bigram in bigrams) / max(len(bigrams), 1))
        if show:
            print(f"# {row['id']} {shares[-1]:.2f}\n{summary}\n")
    return shares


def measure_cpu_seconds(function: Callable[[], object], call_count: int) -> float:
    """Return the CPU time of `call_count` calls of `function`, including running children's."""
    start = _get_cpu_seconds()
    for _ in range(call_count):
        function()
    return _get_cpu_seconds() - start


def _get_cpu_seconds() -> float:
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def _create_article(section_count: int) -> Article:
    texts = (row["article"] for row in make_articles(section_count))
    return [(f"Report {index}", [" ".join(text.split())]) for index, text in enumerate(texts)]


def _read_file(path: Path) -> None:
    for record in read_records([FileSplit(str(path))], Fields()):
        if record.error:
            raise record.error


def _convert_texts(texts: list[str]) -> None:
    for text in texts:
        convert_markup(text, "auto")


def _print_row(name: str, run_small: Callable[[], None], run_large: Callable[[], None]) -> None:
    """Alternate ten small runs with one large, so that both see the same machine load."""
    run_small()  # Imports the format's library.
    small = large = 0.0
    round_count = 0
    while large < _MIN_MEASURED_SECONDS:
        small += measure_cpu_seconds(run_small, 5)
        large += measure_cpu_seconds(run_large, 1)
        small += measure_cpu_seconds(run_small, 5)
        round_count += 1
    small, large = small / (10 * round_count), large / round_count
    print(f"| {name} | {small:.3f} | {large:.3f} | {large / small:.1f} |", flush=True)


def print_timings(directory: Path) -> None:
    """Print the time to read and convert each format, from files written to `directory`."""
    print("| Input | Small, s | 10 times as large, s | Ratio |\n|---|---|---|---|")
    articles = list(map(_create_article, _SECTION_COUNTS))
    for extension, write in WRITERS.items():
        if extension == "txt":
            continue
        paths = [directory / f"{len(article)}.{extension}" for article in articles]
        for path, article in zip(paths, articles, strict=True):
            path.write_bytes(write(article))
        _print_row(f"`.{extension}`", *(partial(_read_file, path) for path in paths))
    sections = _create_article(_PAGE_COUNTS[1])
    pages = [write_html([section]).decode() for section in sections]
    plain_texts = [paragraphs[0] for _, paragraphs in sections]
    for name, texts in (("HTML pages", pages), ("plain texts, `--markup auto`", plain_texts)):
        runs = (partial(_convert_texts, texts[:count]) for count in _PAGE_COUNTS)
        _print_row(f"{_PAGE_COUNTS[0]:,} {name}", *runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=("pages", "timing"))
    parser.add_argument("path", type=Path, nargs="?")
    parser.add_argument("--show", action="store_true", help="print each summary")
    arguments = parser.parse_args()
    if arguments.measurement == "timing":
        with TemporaryDirectory() as directory:
            print_timings(Path(directory))
        return
    if not arguments.path:
        parser.error("pages needs the path of web_pages.parquet")
    shares = measure_web_pages(arguments.path, arguments.show)
    passed_count = sum(share >= _MIN_BIGRAM_SHARE for share in shares)
    print(f"{passed_count} of {len(shares)} pages have {_MIN_BIGRAM_SHARE:.0%} of bigrams in text")


if __name__ == "__main__":
    main()
