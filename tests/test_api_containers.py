"""`Summarizer` with pickle, pandas and lists."""

import pickle

import numpy as np
import pandas as pd
import pytest

from summarizer import InputError, Summarizer
from summarizer.batching import BATCH_SIZE
from tests.group_samples import FIRE_REPORTS


@pytest.mark.parametrize("name", ["model", "fusion", "lead"])
def test_pickled_model_gives_the_same_summary(request, name):
    original = Summarizer.load(name) if name == "lead" else request.getfixturevalue(name)
    expected = original.summarize(FIRE_REPORTS[0])
    assert pickle.loads(pickle.dumps(original)).summarize(FIRE_REPORTS[0]) == expected


def test_series_with_any_index_and_an_error_for_each_bad_row(model):
    values = [None, "The mill closed.", " ", np.array(["It rained.", "Roads flooded."])] * 9
    assert len(values) > BATCH_SIZE
    series = pd.Series(values, index=range(len(values), 0, -1))
    results = list(model.summarize_many(series, errors="return"))
    assert [isinstance(result, InputError) for result in results] == [True, False] * 18
    assert "not NoneType" in str(results[-4]) and "no words" in str(results[-2])
    assert results[-3].text == "The mill closed."
    assert results[-1] == model.summarize(["It rained.", "Roads flooded."])


@pytest.mark.parametrize("texts", [pd.DataFrame({"text": FIRE_REPORTS}), {"text": FIRE_REPORTS}])
def test_table_is_refused(model, texts):
    with pytest.raises(InputError, match="Pass one column"):
        model.summarize_many(texts)


def test_unknown_error_mode_is_refused(model):
    with pytest.raises(InputError, match="'raise' or 'return'"):
        model.summarize_many([], errors="ignore")


def test_list_of_articles_is_not_read_as_sentences(model):
    with pytest.raises(InputError, match=r"3 of its 3 items.*summarize_group"):
        model.summarize(FIRE_REPORTS)
    assert model.summarize([FIRE_REPORTS[0], "It rained.", "Roads flooded."]).text
