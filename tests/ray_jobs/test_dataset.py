"""`summarize_dataset`. tests/cluster/test_autoscaling.py covers scaling."""

import pytest

from summarizer.errors import InputError
from tests.group_samples import COMPANY_REPORTS, FIRE_REPORTS


def test_unbounded_pool_does_not_starve_upstream_tasks(ray):
    import ray.data

    from ray_jobs import summarize_dataset

    dataset = ray.data.range(1000, override_num_blocks=25).map(
        lambda row: row | {"text": f"Mill {row['id']} closed."}
    )
    rows = summarize_dataset(dataset, model="lead").take_all()
    assert sorted((row["id"], row["summary"]) for row in rows) == [
        (index, f"Mill {index} closed.") for index in range(1000)
    ]


def test_gpu_request_is_refused_by_a_local_ray_without_gpus(ray):
    import ray.data

    from ray_jobs import summarize_dataset

    if ray.cluster_resources().get("GPU"):
        pytest.skip("This machine has a GPU.")
    with pytest.raises(InputError, match="gpu=True cannot be met"):
        summarize_dataset(ray.data.from_items([{"text": "a"}]), model="lead", gpu=True)


def test_fields_are_checked_before_execution(ray):
    import ray.data

    from ray_jobs import summarize_dataset

    dataset = ray.data.from_items([{"body": "The mill closed.", "story": 1}])
    for arguments, expected in [
        ({}, "No field is named 'text' or 'article'.*'body', 'story'.*text_field"),
        ({"text_field": "body", "query_field": "question"}, "'question'.*query_field"),
        ({"text_field": "body", "group_by": "topic"}, "'topic'.*group_by"),
        ({"text_field": "body", "group_by": "story", "model": "lead"}, "one text at a time"),
    ]:
        with pytest.raises(InputError, match=expected):
            summarize_dataset(dataset, **arguments)


def test_default_field_row_queries_and_markup(ray, model):
    import ray.data

    from ray_jobs import summarize_dataset

    text, query = f"# Fire\n\n{FIRE_REPORTS[2]}", "How much damage do insurers estimate?"
    rows = [{"Article": text, "meta": {"question": value}} for value in (query, None)]
    options = {"words": 10, "markup": "markdown"}
    dataset = ray.data.from_items(rows, override_num_blocks=1)
    answered, failed = summarize_dataset(dataset, query_field="meta.question", **options).take_all()
    assert answered["summary"] == model.summarize(text, query=query, **options).text
    assert "$30 million" in answered["summary"]
    assert "query is empty" in failed["error"]


def test_group_by_gives_one_row_for_each_key(ray, model):
    import ray.data

    from ray_jobs import summarize_dataset

    groups = {"fire": FIRE_REPORTS, "firms": COMPANY_REPORTS, None: ["", "The mill closed."]}
    rows = [
        {"story": story, "text": text, "number": number}
        for story, texts in groups.items()
        for number, text in enumerate(texts)
    ]
    dataset = ray.data.from_items(rows, override_num_blocks=2)
    dataset.context.default_hash_shuffle_parallelism = 2  # The default of 200 is slow here.
    results = summarize_dataset(dataset, group_by="story", words=50).take_all()
    assert len(results) == len(groups)
    results_by_story = {row["story"]: row for row in results}
    assert "Document 0: There is nothing" in results_by_story.pop(None)["error"]
    for story, row in results_by_story.items():
        assert row["summary"] == model.summarize_group(groups[story], words=50).text
        assert [groups[story][number] for number in row["number"]] == row["text"]
        for unit in row["units"]:
            [span] = unit["spans"]
            assert unit["text"] == row["text"][span["document_index"]][span["start"] : span["end"]]
