"""`wide` and `search` on a model's results, and finding a model that has no name."""

import pytest

SHOPS = {
    "columns": ["shop", "score", "opened"],
    "rows": [["North", 1, "2024-01-05"], ["north end", 12, "2024-02-05"], [None, 21, None], ["South", 120, None]] * 3,
}


@pytest.fixture(scope="module")
def results(api):
    dataset = api.post("/v1/datasets", SHOPS)["id"]
    model = api.post("/v1/detectors", {"dataset": dataset, "algorithm": "lof", "features": ["score"]})
    return f"/v1/models/{model['id']}/results"


def test_wide_results_have_the_columns_of_the_download(api, results):
    header = api.http.get(results, headers={"accept": "text/csv"}).text.splitlines()[0]
    first = api.get(results, wide=True)["items"][0]
    assert list(first) == header.lstrip("\ufeff").split(",")
    assert (first["shop"], first["score"]) == ("North", api.get(results)["items"][0]["score"])


@pytest.mark.parametrize(
    ("text", "rows"), [("NORTH", [0, 1, 4, 5, 8, 9]), ("12", [1, 5, 9]), ("2024-02", [1, 5, 9]), (".*", [])]
)
def test_search_finds_a_part_of_a_text_or_a_whole_number(api, results, text, rows):
    assert [each["row"] for each in api.get(results, wide=True, search=text)["items"]] == rows


def test_search_looks_only_in_the_shown_fields(api, results):
    assert api.get(results, search="north")["total"] == 0


def test_a_model_without_a_name_is_found_by_its_target(api):
    table = {"columns": ["x", "Findable"], "rows": [[step, 2.5 * step] for step in range(20)]}
    model = api.post("/v1/regressors", {"dataset": table, "target": "Findable", "algorithm": "linear"})
    assert [each["id"] for each in api.get("/v1/models", search="findable")["items"]] == [model["id"]]
