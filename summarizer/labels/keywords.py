"""The keywords of a reference summary, by a tf-idf that is fitted once for a prepared corpus."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from summarizer.labels.rouge import tokenize_terms

FITTED_SUMMARIES = 10_000
"""The maximum number of reference summaries that the tf-idf is fitted on."""
_KEYWORD_COUNT = 12


@dataclass(frozen=True)
class Keywords:
    """A keyword extractor. `idf` maps each stem to its inverse document frequency."""

    idf: dict[str, float]

    @classmethod
    def fit(cls, references: Sequence[str]) -> Self:
        """Fit on a seeded sample of `references`."""
        sample = random.Random(0).sample(references, min(len(references), FITTED_SUMMARIES))
        if not any(map(tokenize_terms, sample)):
            return cls({})
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(analyzer=tokenize_terms).fit(sample)
        weights = vectorizer.idf_.round(4).tolist()
        return cls(dict(zip(vectorizer.get_feature_names_out(), weights, strict=True)))

    @cached_property
    def _max_idf(self) -> float:
        return max(self.idf.values(), default=1.0)

    def extract_stems(self, reference: str) -> set[str]:
        """Return the stems of `reference` with the highest tf-idf.

        An out-of-vocabulary stem, which is often a name, has the maximum idf.
        """
        counts = Counter(tokenize_terms(reference))
        ranked = sorted(counts, key=lambda stem: -counts[stem] * self.idf.get(stem, self._max_idf))
        return set(ranked[:_KEYWORD_COUNT])
