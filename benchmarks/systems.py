"""Each summarization system as a single-threaded process. `timing.time_processes` runs this script.

All imports of libraries are lazy. bert-extractive-summarizer also imports as `summarizer` and needs
an older transformers, so it is loaded from a separate directory.
"""

import json
import os
import re
import sys
import time
import warnings
from itertools import batched
from pathlib import Path
from typing import Any, Protocol

BART, BERT = "facebook/bart-large-cnn", "google-bert/bert-base-uncased"
SUMMARY_SENTENCE_COUNT = 3
BART_BATCH_SIZE = 4


class System(Protocol):
    def summarize_texts(self, texts: list[str]) -> list[str]:
        """Return one summary for each of `texts`."""


class FactsumSystem:
    """The shipped model `name`."""

    def __init__(self, name: str) -> None:
        from summarizer import Summarizer

        self._model = Summarizer.load(name, threads=1)

    def summarize_texts(self, texts: list[str]) -> list[str]:
        return [summary.text for summary in self._model.summarize_many(texts)]


class PaperSystem(FactsumSystem):
    """BERT-base in fp32 on the first 512 tokens, with spaCy instead of the slower Stanza."""

    def __init__(self) -> None:
        from summarizer import Summarizer
        from summarizer.models.facts.extractor import FactExtractor
        from summarizer.models.facts.model import FactModel
        from summarizer.models.facts.settings import read_settings
        from summarizer.runtime.network import TorchEngineFactory
        from summarizer.runtime.pretrained import PretrainedResolver
        from summarizer.text.segmentation.parsers import load_parser
        from summarizer.training.recipe import load_recipe

        settings, selection = read_settings(load_recipe("paper")["facts"])
        network = FactModel(PretrainedResolver().resolve(settings.base), settings)
        engine = TorchEngineFactory(network, gpu=False, precision="fp32").create(threads=1)
        extractor = FactExtractor(network.section_tokenizer, engine, selection)
        self._model = Summarizer(load_parser("spacy"), extractor)


class BertExtractiveSystem:
    """bert-extractive-summarizer with BERT-base, three times as fast as its default BERT-large."""

    def __init__(self) -> None:
        from transformers import AutoModel, AutoTokenizer

        import summarizer

        peer_package: Any = summarizer  # The peer's package, not factsum's.
        self._model = peer_package.Summarizer(
            custom_model=AutoModel.from_pretrained(BERT, output_hidden_states=True),
            custom_tokenizer=AutoTokenizer.from_pretrained(BERT),
        )

    def summarize_texts(self, texts: list[str]) -> list[str]:
        return [self._model(text, num_sentences=SUMMARY_SENTENCE_COUNT) for text in texts]


class SentencizerTokenizer:
    """sumy's tokenizer interface on spaCy's sentencizer. NLTK's Punkt needs a separate download."""

    def __init__(self) -> None:
        from spacy.lang.en import English

        self._pipeline = English()
        self._pipeline.add_pipe("sentencizer")

    def to_sentences(self, text: str) -> list[str]:
        return [sentence.text for sentence in self._pipeline(text).sents]

    def to_words(self, sentence: str) -> list[str]:
        return re.findall(r"[^\W\d_][\w'-]*", sentence)


class LexRankSystem:
    """sumy's LexRank."""

    def __init__(self) -> None:
        from sumy.nlp.stemmers import Stemmer
        from sumy.parsers.plaintext import PlaintextParser
        from sumy.summarizers.lex_rank import LexRankSummarizer
        from sumy.utils import get_stop_words

        self._parser_class, self._tokenizer = PlaintextParser, SentencizerTokenizer()
        self._model = LexRankSummarizer(Stemmer("english"))
        self._model.stop_words = get_stop_words("english")

    def summarize_texts(self, texts: list[str]) -> list[str]:
        documents = (self._parser_class(text, self._tokenizer).document for text in texts)
        selections = (self._model(document, SUMMARY_SENTENCE_COUNT) for document in documents)
        return ["\n".join(map(str, sentences)) for sentences in selections]


class BartSystem:
    """BART-large with its default generation config, in bf16 if the CPU supports it."""

    def __init__(self) -> None:
        import torch

        from summarizer.runtime.network import has_bf16
        from summarizer.runtime.pretrained import import_transformers

        transformers = import_transformers()
        dtype = torch.bfloat16 if has_bf16(torch.device("cpu")) else torch.float32
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(BART)
        self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(BART, dtype=dtype)

    def summarize_texts(self, texts: list[str]) -> list[str]:
        """`texts` arrive sorted by length, so the batches have little padding."""
        summaries = []
        for batch in batched(texts, BART_BATCH_SIZE, strict=False):
            inputs = self._tokenizer(
                batch, truncation=True, max_length=1024, padding=True, return_tensors="pt"
            )
            output_ids = self._model.generate(**inputs)
            summaries += self._tokenizer.batch_decode(output_ids, skip_special_tokens=True)
        return summaries


FACTSUM_MODELS = ("facts", "fusion", "lead")
PEER_PACKAGE_SYSTEMS: dict[str, type[System]] = {
    "bert-extractive-summarizer": BertExtractiveSystem,
    "LexRank": LexRankSystem,
}
BASELINE_SYSTEMS: dict[str, type[System]] = {
    "paper": PaperSystem,
    **PEER_PACKAGE_SYSTEMS,
    BART: BartSystem,
}
SYSTEM_NAMES = (*FACTSUM_MODELS, *BASELINE_SYSTEMS)


def main(name: str, exchange_path: str, peers_directory: str) -> None:
    """Run the system `name` on the JSON list at `exchange_path`, and write the result there."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    warnings.simplefilter("ignore")
    if name in PEER_PACKAGE_SYSTEMS:
        sys.path.insert(0, peers_directory)
    system = FactsumSystem(name) if name in FACTSUM_MODELS else BASELINE_SYSTEMS[name]()
    texts = json.loads(Path(exchange_path).read_text())
    print(flush=True)
    sys.stdin.read()
    start_time = time.perf_counter()
    summaries = system.summarize_texts(texts)
    seconds = time.perf_counter() - start_time
    # Unlike getrusage's ru_maxrss, VmHWM is not inherited from the parent process.
    [peak_kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    megabytes = int(peak_kibibytes) * 1024 / 1e6
    result = {"summaries": summaries, "seconds": seconds, "megabytes": megabytes}
    Path(exchange_path).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
