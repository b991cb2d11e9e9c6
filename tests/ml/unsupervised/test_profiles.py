"""What a clusterer says of its clusters, and of text."""

import numpy as np
import pytest
from sklearn import metrics

from tests.ml.unsupervised.training import groups, train
from tests.support.training import ask, table_of

ENGLISH = [
    "The team wins the football league after a late goal",
    "A goal in the last minute decides the football match",
    "The coach says that the team will fight for the league",
    "The striker scores for his team in the cup match",
    "The central bank cuts the interest rate",
    "Stocks fall as the bank warns of inflation",
    "Investors sell stocks after the rate decision",
    "Inflation and a high interest rate worry investors",
    "A storm brings heavy rain to the coast",
    "The forecast is for rain and strong wind",
    "Wind and snow close the roads in a winter storm",
    "Heavy snow is in the forecast for the weekend",
]
CHINESE = [
    "新款手机的电池续航更长了",
    "这款手机的屏幕和电池都很好",
    "厂商发布了折叠屏幕的手机",
    "手机芯片升级让电池更耐用",
    "台风带来暴雨和大风",
    "气象台发布了暴雨预警",
    "台风登陆后气象台解除预警",
    "明天的暴雨是台风造成的",
    "医院为患者提供免费疫苗",
    "医生建议患者尽快接种疫苗",
    "这家医院的医生治好了患者",
    "社区医院开始接种流感疫苗",
]
TOPICS = np.repeat([0, 1, 2], 4)


def texts(rows):
    return table_of({"text": rows}, text="text")


@pytest.mark.parametrize(
    ("rows", "words", "new"),
    [
        (ENGLISH, ["team", "rate", "storm"], "Is the bank going to raise its rate?"),
        (CHINESE, ["手机", "台风", "患者"], "暴雨要来了"),
    ],
)
@pytest.mark.parametrize(("algorithm", "params"), [("kmeans", {}), ("hierarchical", {"n_clusters": 3})])
def test_texts_cluster_by_topic(rows, words, new, algorithm, params):
    model = train("clusterer", texts(rows), algorithm, params)
    assert groups(model.labels) == groups(TOPICS)
    for word, cluster in zip(words, model.labels[::4], strict=True):
        assert word in model.summary["profiles"][cluster]["terms"]
    assert ask(model, [[new]])["predictions"] == [model.labels[4]]


def test_dbscan_measures_texts_by_cosine_and_finds_a_text_without_known_words_near_nothing():
    model = train("clusterer", texts([*ENGLISH, None, None, None]), "dbscan", {"min_samples": 3})
    assert model.description.params["metric"] == "cosine"
    assert model.labels.tolist() == [*TOPICS, -1, -1, -1]
    assert ask(model, [["Quantum origami"]])["predictions"] == [None]


def test_chinese_terms_are_whole_words():
    profiles = train("clusterer", texts(CHINESE), params={"n_clusters": 3}).summary["profiles"]
    assert {frozenset(profile["terms"]) for profile in profiles} == {
        frozenset({"手机", "电池", "屏幕"}),
        frozenset({"台风", "暴雨", "气象台", "预警"}),
        frozenset({"医院", "患者", "疫苗", "医生", "接种"}),
    }


def corpus(n_rows, n_topics):
    """Four words of a topic's 200 among six of 300 common ones, each by Zipf's law."""
    random, topics = np.random.default_rng(0), np.arange(n_rows) % n_topics

    def drawn(prefix, n_words, count):
        weights = 1 / np.arange(2, n_words + 2)
        return [f"{prefix}w{word}" for word in random.choice(n_words, count, p=weights / weights.sum())]

    return [" ".join(drawn(f"t{topic}", 200, 4) + drawn("all", 300, 6)) for topic in topics], topics


def test_topics_are_found_in_a_large_vocabulary():
    rows, topics = corpus(800, 4)
    model = train("clusterer", texts(rows), params={"n_clusters": 4, "n_init": 1})
    assert model.encoder.is_sparse
    assert metrics.adjusted_rand_score(topics, model.labels) > 0.9


@pytest.mark.parametrize(
    ("family", "algorithm", "params"),
    [
        ("clusterer", "hierarchical", {}),
        ("clusterer", "hierarchical", {"metric": "manhattan"}),
        ("clusterer", "dbscan", {}),
        ("reducer", "pca", {}),
        ("reducer", "pca", {"n_components": 0.5}),
        ("reducer", "tsne", {"max_iter": 300}),
        ("detector", "isolation_forest", {"n_estimators": 10}),
        ("detector", "lof", {}),
    ],
)
def test_every_algorithm_takes_sparse_text_with_empty_rows(family, algorithm, params):
    rows = [*corpus(400, 4)[0], None, "the"]
    model = train(family, texts(rows), algorithm, params)
    assert model.encoder.is_sparse
    answer = ask(model, [[rows[0]], [None], ["never seen"]], explain=True)
    assert model.as_columns(answer).height == len(answer["explanations"]) == 3


def test_profiles_cover_columns_that_were_not_clustered_on():
    table = {
        "id": list(range(40)),
        "spend": [10.0, 12.0] * 10 + [90.0, 92.0] * 10,
        "age": [20.0, None] * 10 + [60.0, 62.0] * 10,
        "height": [170.0, 180.0] * 20,
        "plan": ["free"] * 20 + ["paid", "paid", "paid", "free"] * 5,
        "mobile": [True, False] * 20,
        "joined": ["2020-01-01"] * 20 + ["2020-01-21"] * 20,
        "bought": [["tea"]] * 20 + [["tea", "cake"]] * 20,
    }
    model = train("clusterer", table_of(table, bought="items"), params={"init": [[0], [100]]}, features=["spend"])
    low, high = model.summary["profiles"]
    assert (low["cluster"], low["size"]) == (0, 20)
    assert low["means"] == {"spend": 11, "age": 20, "height": 175}
    assert high["dates"] == {"joined": "2020-01-21"}
    assert high["shares"] == {
        "plan": {"paid": 0.75, "free": 0.25},
        "mobile": {"true": 0.5, "false": 0.5},
        "bought": {"tea": 1, "cake": 1},
    }
    assert set(low["marks"]) == {
        "low spend: 11.0 against 51.0 overall",
        "low age: 20.0 against 47.3 overall",
        "early joined: 2020-01-01 against 2020-01-11 overall",
        "all plan = free: 100% against 62% overall",
    }


def test_chance_differences_are_no_marks():
    random = np.random.default_rng(0)
    table = {"x": np.repeat([0.0, 5, 10], 6).tolist(), "luck": random.normal(size=18).tolist()}
    profiles = train("clusterer", table, params={"init": [[0], [5], [10]]}, features=["x"]).summary["profiles"]
    assert [len(profile["marks"]) for profile in profiles] == [1, 1, 1]
    assert profiles[1]["marks"] == ["like the whole in x"]
