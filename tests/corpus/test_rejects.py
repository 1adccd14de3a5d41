from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer import InputError
from summarizer.corpus.reader import Record
from summarizer.corpus.rejects import BatchResult, RowCounts, check_rejects, process_records
from summarizer.errors import JobError


class CountingProcessor:
    def process_batch(self, records):
        rows = [{"inverse": 1 / len(record.text)} for record in records]
        return BatchResult(rows, counters=Counter(rows=len(rows)))


class BrokenProcessor:
    def process_batch(self, records):
        raise MemoryError


def make_records(*texts):
    return [Record(file="a", row=index, text=text) for index, text in enumerate(texts)]


def exceeds_limit(counts, max_rejects, **options):
    try:
        check_rejects(counts, max_rejects, **options)
    except InputError:
        return True
    return False


def test_failing_record_is_rejected_alone():
    result = process_records(make_records("ab", "", "abcd"), CountingProcessor())
    assert [(row["id"], row["inverse"]) for row in result.rows] == [("a:0", 0.5), ("a:2", 0.25)]
    assert result.counts.first_error.startswith("a, row 1: Processing the row raised ZeroDivision")
    assert result.counters == {"rows": 2}


def test_processor_that_fails_on_every_record_stops_the_job():
    with pytest.raises(JobError, match="every row, with MemoryError"):
        process_records(make_records("a"), BrokenProcessor())


@pytest.mark.parametrize(
    ("success_count", "reject_count", "max_rejects", "expected"),
    [
        (19, 1, 0.05, False),
        (18, 1, 0.05, True),
        (71, 29, 0.29, False),
        (1, 1, 0, True),
        (0, 0, 0, False),
        (0, 3, 1, False),
    ],
)
def test_limit_is_exact_for_a_finished_job(success_count, reject_count, max_rejects, expected):
    counts = RowCounts(success_count, reject_count)
    assert exceeds_limit(counts, max_rejects, finished=True) == expected


@pytest.mark.parametrize(("reject_count", "expected"), [(15, False), (250, False), (251, True)])
def test_early_stop_needs_more_rejects_than_the_whole_job_allows(reject_count, expected):
    counts = RowCounts(0, reject_count)
    assert exceeds_limit(counts, 0.05, finished=False, expected_row_count=5000) == expected


@given(st.lists(st.booleans(), min_size=1), st.floats(0, 1))
def test_early_stop_agrees_with_the_final_check(are_rejected, max_rejects):
    counts, stopped = RowCounts(), False
    for is_rejected in are_rejected:
        counts.add(RowCounts(int(not is_rejected), int(is_rejected)))
        stopped |= exceeds_limit(
            counts, max_rejects, finished=False, expected_row_count=len(are_rejected)
        )
    assert stopped == exceeds_limit(counts, max_rejects, finished=True)
