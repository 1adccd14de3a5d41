"""Compare the work of `prepare`, `evaluate` and `train facts` with baselines, on one core.

    python -m benchmarks.stages ARTICLES.parquet

factsum and the baseline alternate on each item, and are timed in CPU seconds.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pyarrow.parquet as pq
import torch
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.timing import sample_evenly
from summarizer import Summarizer
from summarizer.evaluation.metrics import METRICS
from summarizer.labels.keywords import Keywords
from summarizer.labels.prepared import Example
from summarizer.labels.rouge import compute_rouge
from summarizer.models.facts.inputs import build_cls_attention_mask
from summarizer.models.facts.sections import Level, Section, SectionTokenizer
from summarizer.models.facts.settings import read_settings
from summarizer.runtime.pretrained import PretrainedResolver, import_transformers
from summarizer.text.segmentation.parsers import load_parser
from summarizer.training.data import get_batch_indices
from summarizer.training.loop import Trainer
from summarizer.training.plan import TrainingPlan, plan_training
from summarizer.training.recipe import load_recipe
from tests.samples import write_prepared

type Pair = tuple[str, str]


def compare_throughput[T](
    title: str,
    items: Sequence[T],
    run_factsum: Callable[[T], object],
    run_baseline: Callable[[T], object],
    articles_per_item: int = 1,
) -> None:
    """Print the throughput of both functions. The first quarter of `items` is a warm-up."""
    seconds, warmup_count = np.zeros(2), len(items) // 4
    for item_index, item in enumerate(items):
        for function_index, function in enumerate((run_factsum, run_baseline)):
            start_time = time.process_time()
            function(item)
            if item_index >= warmup_count:
                seconds[function_index] += time.process_time() - start_time
    rate, baseline_rate = articles_per_item * (len(items) - warmup_count) / seconds
    speedup = rate / baseline_rate
    print(f"{title}: {rate:.1f} per second against {baseline_rate:.1f}, {speedup:.1f}x", flush=True)


class BaselineLabeler:
    """Computes every score that the labels need with spaCy and rouge-score, without selecting."""

    def __init__(self) -> None:
        self._splitter = load_parser("spacy")
        self._ngram_scorer = RougeScorer(METRICS[:2], use_stemmer=True)
        self._lcs_scorer = RougeScorer(["rougeL"], use_stemmer=True)

    def score_pair(self, pair: Pair) -> None:
        source, reference = map(self._splitter.split, pair)
        for reference_fact, fact in product(reference.facts, source.facts):
            self._ngram_scorer.score(reference.get_text(reference_fact), source.get_text(fact))
        for reference_sentence, sentence in product(reference.sentences, source.sentences):
            self._lcs_scorer.score(
                reference.get_text(reference_sentence), source.get_text(sentence)
            )


class BaselineTrainer:
    """Trains the same encoder layer as `plan` in fp32, with a dense mask and no word head."""

    def __init__(self, plan: TrainingPlan) -> None:
        settings, _ = read_settings(load_recipe("default")["facts"])
        base = PretrainedResolver().resolve(settings.base)
        self._examples, self._settings = plan.read_examples()[0], plan.settings
        self._tokenizer = SectionTokenizer(base.read_tokenizer_json(), settings)
        self._encoder = import_transformers().AutoModel.from_pretrained(
            base.directory, num_hidden_layers=settings.layers
        )
        self._encoder.eval().embeddings.requires_grad_(False)
        self._encoder.encoder.layer[: settings.frozen_layers].requires_grad_(False)
        self._head = torch.nn.Linear(self._encoder.config.hidden_size, 1)
        parameters = [*self._encoder.parameters(), *self._head.parameters()]
        self._optimizer = torch.optim.Adam(parameters, 1e-5)

    def train_step(self, step: int) -> None:
        indices = get_batch_indices(
            step,
            batch_size=self._settings.batch_size,
            documents=len(self._examples),
            seed=self._settings.seed,
        )
        for example in self._examples.take(indices):
            for section in self._tokenizer.tokenize(example.document):
                self._compute_loss(section, example.oracle_facts).backward()
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _compute_loss(self, section: Section, oracle_facts: list[int]) -> torch.Tensor:
        is_word, positions = section.levels == Level.WORD, torch.arange(len(section.levels))[None]
        mask = np.outer(is_word, is_word)
        mask[~is_word] = build_cls_attention_mask(section.levels)
        states = self._encoder(
            torch.from_numpy(section.input_ids)[None],
            attention_mask=torch.from_numpy(mask)[None, None],
            token_type_ids=torch.zeros_like(positions),
            position_ids=positions % self._encoder.config.max_position_embeddings,
        )[0][0]
        fact_indices = np.arange(section.fact_range.start, section.fact_range.stop)
        return torch.nn.functional.binary_cross_entropy_with_logits(
            self._head(states[torch.from_numpy(section.levels == Level.FACT)])[:, 0],
            torch.from_numpy(np.isin(fact_indices, oracle_facts)).float(),
        )


def compare_labeling(pairs: list[Pair]) -> None:
    splitter = Summarizer.load("lead", threads=1).splitter
    keywords = Keywords.fit([reference for _, reference in pairs])
    compare_throughput(
        "prepare",
        pairs,
        lambda pair: Example.from_text(splitter, keywords, *pair).to_row(),
        BaselineLabeler().score_pair,
    )


def compare_scoring(pairs: list[Pair]) -> None:
    summaries = Summarizer.load("lead", threads=1).summarize_many(text for text, _ in pairs)
    references = (reference for _, reference in pairs)
    scorer, actual, expected = RougeScorer(METRICS, use_stemmer=True), [], []
    compare_throughput(
        "evaluate's scores",
        list(zip(references, (summary.text for summary in summaries), strict=True)),
        lambda pair: actual.append(compute_rouge(*pair)),
        lambda pair: expected.append([score.fmeasure for score in scorer.score(*pair).values()]),
    )
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def compare_training(prepared_directory: str, run_directory: str, step_count: int) -> None:
    plan = plan_training("facts", [prepared_directory], run_directory)
    compare_throughput(
        "train facts",
        range(1, step_count + 1),
        Trainer(plan, torch.device("cpu")).train_step,
        BaselineTrainer(plan).train_step,
        plan.settings.batch_size,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="Parquet with the columns article and highlights")
    parser.add_argument("--steps", type=int, default=16)
    args = parser.parse_args()
    torch.set_num_threads(1)
    table = pq.read_table(args.articles, columns=["article", "highlights"])
    pairs = list(zip(*table.to_pydict().values(), strict=True))
    compare_scoring(sample_evenly(pairs, 1000))
    compare_labeling(sample_evenly(pairs, 80))
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/pairs.parquet"
        pq.write_table(table.take(sample_evenly(range(len(table)), 300)), path)
        prepared_directory = write_prepared(path, f"{directory}/prepared")
        compare_training(prepared_directory, f"{directory}/run", args.steps)


if __name__ == "__main__":
    main()
