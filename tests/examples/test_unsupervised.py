import re

import numpy as np
import pytest
from sklearn import cluster, metrics


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "kmeans_by_hand",
            [
                "[8, 25] is 24.04 from centre 0 and 5.00 from centre 1: cluster 1",
                "centre 0 moves to (0.65, 2.5)",
                "centre 1 moves to (8.5, 27.5)",
            ],
        ),
        (
            "six_points",
            [
                "centre (1.67, 2.00)",
                "centre (7.00, 7.00)",
                "inertia 6.67",
                "merged at 1.00, 1.41, 1.41, 2.24, 5.66",
                "cut into 3: [0, 0, 0, 1, 2, 2]",
            ],
        ),
        ("three_blobs", ["sizes [100, 100, 100]"]),
        (
            "headlines_by_topic",
            [
                "4 headlines: team, league, goal, coach, match",
                "Will the bank cut its rate? → bank",
                "4 headlines: 主队, 联赛, 进球, 冠军, 教练, 球员",
                "央行会不会调整利率 → 利率",
            ],
        ),
    ],
)
def test_an_example_prints_its_figures(example, name, lines):
    assert set(lines) <= set(example(name).splitlines())


def test_random_points_are_clustered_as_scikit_learn_does(example):
    x = np.random.RandomState(0).uniform(size=(100, 2))
    library = cluster.KMeans(3, n_init=10, random_state=0).fit(x)
    figures = f"inertia {library.inertia_:.2f}, silhouette {metrics.silhouette_score(x, library.labels_):.2f}"
    assert figures in example("random_points")


@pytest.mark.system
def test_tsne_keeps_digits_apart_better_than_pca(example):
    by_pca, by_tsne = map(int, re.findall(r"(\d+)%", example("digits_map")))
    assert 45 < by_pca < 70
    assert by_tsne > 90


def test_every_detector_singles_out_the_odd_payment(example):
    printed = example("odd_payment")
    assert re.findall(r"row (\d+)", printed) == ["99"] * 3
    assert printed.count("new payments [False, True]") == 3
