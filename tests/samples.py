"""Synthetic articles, tiny base models, assertions and process helpers that tests share."""

import io
import json
import os
import random
import re
import signal
import string
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import sample_records
from summarizer.corpus.reader import RecordReader
from summarizer.corpus.rejects import process_records
from summarizer.io import storage
from summarizer.labels.keywords import Keywords
from summarizer.models.registry import ModelConfig
from summarizer.options import SummaryOptions
from summarizer.output.manifest import JobOutput
from summarizer.output.part_files import build_row_schema
from summarizer.stages.prepare import PrepareStage
from summarizer.stages.summarize import SummarizeStage
from summarizer.text.document import Document, Fact, Sentence

EXAMPLES = Path(__file__).parents[1] / "examples"
EXAMPLE_TEXTS = [path.read_text() for path in sorted(EXAMPLES.glob("*.txt"))]

_PEOPLE = ["Ada Vellacott", "Bruno Tesh", "Carys Umber", "Dov Harrowgate", "Elif Marchbank"]
_TOWNS = ["Averby", "Brindlewick", "Cawdle", "Dunnock Bay", "Essenmoor", "Fallow Cross"]
_BUILDINGS = ["library", "footbridge", "bakery", "lighthouse", "skating rink", "clinic", "windmill"]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
_BACKGROUND_TEMPLATES = [
    "The weather in {town} was mild on {day}, and the market opened at the usual hour.",
    "Buses run from {town} to the coast every {n} minutes.",
    "{person} has lived in the town for {n} years and keeps bees on the common.",
    "A brass band played in the square while children queued for ice cream.",
    "The old {building} stood empty for {n} years, although volunteers kept its garden tidy.",
    "Parking in {town} is free after six o'clock.",
]
_NEWS_TEMPLATE = "{person} won a grant of {n} million crowns to rebuild the {building} in {town}"
_SEQ2SEQ_CONFIGS = {
    "t5": {"num_layers": 2, "num_heads": 4, "d_kv": 8, "d_ff": 64},
    "bart": {"init_std": 0.2, "forced_eos_token_id": None}
    | {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
    },
}


def require_resource(condition, reason):
    """Skip the test unless `condition` holds, or fail it if `FACTSUM_REQUIRE_ALL` is set (CI)."""
    if not condition:
        (pytest.fail if os.environ.get("FACTSUM_REQUIRE_ALL") else pytest.skip)(reason)


def _fill_template(template, rng):
    options = {
        "person": _PEOPLE,
        "town": _TOWNS,
        "building": _BUILDINGS,
        "day": _DAYS,
        "n": range(2, 60),
    }
    return template.format(**{name: rng.choice(values) for name, values in options.items()})


def make_articles(count, seed=0):
    """Return `count` rows with the fields `id`, `article` and `highlights`.

    Each article has eight background sentences and, at a random position, the one sentence that
    its reference summary repeats.
    """
    rng, rows = random.Random(seed), []
    for index in range(count):
        templates = rng.choices(_BACKGROUND_TEMPLATES, k=8)
        sentences = [_fill_template(template, rng) for template in templates]
        news = _fill_template(_NEWS_TEMPLATE, rng)
        sentences.insert(rng.randrange(9), f"{news}.")
        rows.append({"id": f"{index:03d}", "article": " ".join(sentences), "highlights": news})
    return rows


def parse_marked_document(marked):
    """Build a `Document` from `marked`: one sentence per line, with `{gap}` between its facts.

    The facts have no dependencies, as if the splitter had missed all of them.
    """
    text, sentences = "", []
    for line in marked.split("\n"):
        start, facts = len(text), []
        for index, segment in enumerate(re.split(r"[{}]", line)):
            if index % 2 == 0:
                facts.append(Fact(len(text), len(text) + len(segment)))
            text += segment
        sentences.append(Sentence(start, len(text), facts))
        text += " "
    return Document(text, sentences)


def write_base(directory, kind):
    """Write a randomly initialized model of type `kind` to `directory`, in the hub's layout."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

    corpus_text = " ".join(
        [*_PEOPLE, *_TOWNS, *_BUILDINGS, *_BACKGROUND_TEMPLATES, _NEWS_TEMPLATE]
    ).lower()
    letters = string.ascii_lowercase + string.digits
    tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *letters, *string.punctuation]
    tokens += [*(f"##{letter}" for letter in letters), *re.findall(r"\w\w+", corpus_text)]
    vocabulary = {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(tokens[:4])
    tokenizer.save(str(directory / "tokenizer.json"))

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    options = {"roberta": {"type_vocab_size": 1}, "electra": {"embedding_size": 16}}.get(kind, {})
    options |= {"intermediate_size": 64, "max_position_embeddings": 514, "initializer_range": 0.2}
    model_class = transformers.AutoModel
    if kind in _SEQ2SEQ_CONFIGS:
        sizes, model_class = _SEQ2SEQ_CONFIGS[kind], transformers.AutoModelForSeq2SeqLM
        options = {"d_model": 32, "decoder_start_token_id": 1, "eos_token_id": 3, "bos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), pad_token_id=1, **sizes, **options
    )
    torch.manual_seed(0)
    model_class.from_config(config).save_pretrained(directory)
    return directory


def _run_stage(stage, output, files, fields):
    """Do the work of the executor and its actors in this process, for the `JobOutput` `output`."""
    stage.load()
    stage.setup()
    schema = build_row_schema([(column.name, column.type) for column in stage.schema])
    lease, reader = output.acquire_lease(), RecordReader(fields)
    for unit in output.pending_units:
        result = process_records(reader.read_unit(unit.pieces), stage)
        output.status.part_files.write_unit(unit.number, result, schema, lease)
        output.counts.add(result.counts)
    output.commit(lease, files)


def write_prepared(corpus, directory):
    """Write the output of `factsum prepare corpus -o directory` without importing `ray_jobs`."""
    files, fields = find_files([str(corpus)]), Fields(needs_reference=True)
    fingerprint = {"stage": "prepare", "format": "parquet", "parser": "builtin", "limit": None}
    output = JobOutput(str(directory), files, fields, fingerprint)
    keywords = Keywords.fit([record.reference for record in sample_records(output.units, fields)])
    stage = PrepareStage(model=ModelConfig.from_name_or_path("facts"), keywords=keywords)
    _run_stage(stage, output, files, fields)
    return str(directory)


def write_summaries(corpus, directory, model_name, output_format="parquet", **summary_options):
    """Write the output of `factsum summarize corpus -o directory` without starting Ray."""
    from ray_jobs.execution.executor import OutputJob, StageRunner
    from ray_jobs.execution.job_config import JobConfig
    from ray_jobs.execution.job_input import JobInput

    model, config = ModelConfig.from_name_or_path(model_name), JobConfig()
    stage = SummarizeStage(model=model, options=SummaryOptions(**summary_options))
    job_input = JobInput([str(corpus)], config)
    job = OutputJob(StageRunner(stage, job_input, config), str(directory), format=output_format)
    _run_stage(stage, job.output, job_input.files, job_input.fields)


def assert_traceable(text, units):
    """Assert that `units` (output dicts) are ordered, disjoint, exact spans of `text`."""
    assert units
    ends = [0]
    for unit in units:
        [span] = unit["spans"]
        assert unit["text"] == text[span["start"] : span["end"]]
        assert span["start"] >= ends[-1]
        ends.append(span["end"])


def assert_fused_traceably(text, summary, units):
    """Assert that each line of `summary` is one unit whose spans contain its names and numbers.

    The check is independent of the model's own guard.
    """
    for line, unit in zip(summary.split("\n"), units, strict=True):
        source = " ".join(text[span["start"] : span["end"]] for span in unit["spans"])
        assert unit["text"] in (line, source)
        entities = re.findall(r"(?<=\w )[A-Z]\w+|\d+(?:[.,]\d+)*", line)
        assert {word.lower() for word in entities} <= set(
            re.findall(r"\w+", source.lower()) + re.findall(r"\d+(?:[.,]\d+)*", source)
        ), line


def read_rejects(output_uri):
    """Return the rejected rows of the job at `output_uri`."""
    files = storage.list_files(f"{output_uri}/_rejects")
    lines = (line for file in files for line in storage.read_bytes(file.uri).splitlines())
    return list(map(json.loads, lines))


def write_corpus(uri, rows):
    """Write `rows` to `uri` as JSON Lines, and return `uri`."""
    storage.write_atomic(str(uri), "".join(f"{json.dumps(row)}\n" for row in rows).encode())
    return uri


def wait_until(condition, process=None, timeout_seconds=240):
    """Poll `condition()` until it is true. Fail on timeout, or if `process` exits first."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert process is None or process.poll() is None, (
            "The process exited before the condition held."
        )
        assert time.monotonic() < deadline, f"Timed out after {timeout_seconds} s."
        time.sleep(0.02)


@contextmanager
def start_command_process(*arguments, **options):
    """Run the CLI in a subprocess with a private Ray instance. Kill its process tree on exit."""
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    command = [sys.executable, "-m", "ray_jobs", *map(str, arguments)]
    # A shell's background jobs ignore SIGINT, and child processes inherit that disposition.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    defaults = {"env": environment, "text": True, "preexec_fn": restore_sigint}
    driver = psutil.Popen(command, **defaults | options)
    try:
        yield driver
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        driver.communicate()


def find_actor_processes(driver, name):
    """Return the descendants of `driver` that host a Ray actor whose class starts with `name`."""
    matches = []
    for process in driver.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith(f"ray::{name}"):
                matches.append(process)
    return matches


def list_part_files(output_uri):
    """Return the part files of the job at `output_uri`, in work unit order."""
    files = storage.list_files(str(output_uri))
    return [file for file in files if file.uri.startswith(f"{output_uri}/part-")]


def read_rows(output_uri):
    """Return the rows of all Parquet part files at `output_uri`, as dicts."""
    tables = (
        pq.read_table(io.BytesIO(storage.read_bytes(file.uri)))
        for file in list_part_files(output_uri)
    )
    return [row for table in tables for row in table.to_pylist()]
