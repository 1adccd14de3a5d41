import random
import re
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from nltk.stem.porter import PorterStemmer

from summarizer.labels.stemming import stem_word

NLTK_STEMMER = PorterStemmer(PorterStemmer.NLTK_EXTENSIONS)
SUFFIXES = """
    s ss sses ies ied eed ed ing at bl iz y yy e ll ly ational tional enci anci izer bli abli alli
    ally entli eli ousli ization ation ator alism iveness fulness ousness aliti iviti biliti fulli
    logi logy icate ative alize iciti ical ful ness al ance ence er ic able ible ant ement ment ent
    ion sion tion ou ism ate iti ous ive ize
    """.split()


def find_mismatches(words):
    """`rouge-score` stems only words of more than 3 characters."""
    expected = {word: NLTK_STEMMER.stem(word) if len(word) > 3 else word for word in words}
    return {word: stem for word, stem in expected.items() if stem_word(word) != stem}


def test_stems_match_nltk_on_generated_suffix_combinations():
    rng = random.Random(0)
    words = {
        "".join(rng.choices("aeiouyybcdllsstwxzé3", k=rng.randrange(6)))
        + "".join(rng.choices(SUFFIXES, k=rng.randrange(4)))
        for _ in range(40_000)
    }
    assert find_mismatches(words | NLTK_STEMMER.pool.keys()) == {}


@pytest.mark.slow
def test_stems_match_nltk_on_a_news_vocabulary(shared):
    words = set()
    for path in (shared / "data/cnndm").glob("*.parquet"):
        for article in pq.read_table(path, columns=["article"])["article"].to_pylist():
            words.update(re.findall(r"\w+", article.lower()))
    assert len(words) > 30_000
    assert find_mismatches(words) == {}


def test_rouge_does_not_import_nltk():
    code = "import sys, summarizer.labels.rouge; sys.exit('nltk' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
