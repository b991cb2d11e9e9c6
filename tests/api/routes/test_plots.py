"""The data in each picture, against scikit-learn, pandas and hand arithmetic."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import vl_convert
from pytest import approx
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, validation_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from tests.plots.specs import code_in, layer, notes, texts

X, Y = datasets.load_iris(return_X_y=True)
NAMES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
SPECIES = np.array(["setosa", "versicolor", "virginica"])
IRIS = {"dataset": "iris", "target": "species"}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
UNSCALED = {"dataset": "iris", "preprocess": {"scale": "none"}}


def plots(api, family, body):
    return f"/v1/models/{api.post(f'/v1/{family}', body)['id']}/plots"


def kinds(api, path):
    return {item["kind"] for item in api.get(path)["items"]}


def upload(api, frame):
    return api.post("/v1/datasets", content=frame.to_csv(index=False))["id"]


def session(api, environment, episodes):
    path = (
        "/v1/rl/sessions/"
        + api.post("/v1/rl/sessions", {"environment": environment, "agent": {"gamma": 0.9, "alpha": 1}})["id"]
    )
    if episodes:
        api.post(f"{path}/train", {"episodes": episodes})
    return path


def test_a_dataset(api):
    frame = pd.DataFrame(X, columns=NAMES).assign(species=SPECIES[Y])
    frame.loc[:9, "sepal_width"] = None
    path = f"/v1/datasets/{upload(api, frame)}/plots"
    spec = api.get(f"{path}/scatter", x="petal_width")
    assert layer(spec, "points").values.tolist() == frame[["petal_width", "sepal_length", "species"]].values.tolist()
    assert "gap: 10 rows" in notes(api.get(f"{path}/scatter"))
    cells = layer(api.get(f"{path}/correlation"), "cells")
    assert cells.value.tolist() == approx(frame[NAMES].corr().to_numpy().ravel())
    bars = layer(api.get(f"{path}/histogram", x="petal_length", color="species"), "bars")
    assert bars["count"].sum() == 150
    for bar in bars.itertuples():
        assert bar.count == ((frame.species == bar.color) & frame.petal_length.between(bar.x, bar.x2, "left")).sum()


def test_a_large_scatter_is_sampled_and_says_so_but_a_histogram_counts_all(api):
    made = api.post("/v1/datasets/generate", {"kind": "moons", "n_rows": 30_000})
    spec = api.get(f"/v1/datasets/{made['id']}/plots/scatter")
    assert len(layer(spec, "points")) == 5_000
    assert "5,000 of 30,000 rows" in notes(spec)
    assert layer(api.get(f"/v1/datasets/{made['id']}/plots/histogram"), "bars")["count"].sum() == 30_000


def test_a_classifier(api):
    path = plots(api, "classifiers", IRIS | {"algorithm": "naive_bayes", "features": NAMES[:3]})
    assert kinds(api, path) == {"confusion_matrix", "roc", "decision_boundary", "calibration", "effect", "importances"}
    held_out = cross_val_predict(GaussianNB(), X[:, :3], Y, cv=FOLDS, method="predict_proba")
    counts = layer(api.get(f"{path}/confusion_matrix"), "numbers").pivot(index="row", columns="column", values="text")
    assert counts.astype(int).values.tolist() == metrics.confusion_matrix(Y, held_out.argmax(axis=1)).tolist()
    for place, (name, curve) in enumerate(layer(api.get(f"{path}/roc"), "curves").groupby("class")):
        area = metrics.roc_auc_score(place == Y, held_out[:, place])
        assert (name, np.trapezoid(curve.y, curve.x)) == (f"{SPECIES[place]} (AUC {area:.3f})", approx(area))

    spec = api.get(f"{path}/decision_boundary", x="petal_length", y="sepal_length")
    blocks, fitted = layer(spec, "regions"), GaussianNB().fit(X[:, :3], Y)
    assert "With sepal_width = 3.0" in notes(spec)
    middles = np.column_stack([(blocks.y + blocks.y2) / 2, np.full(len(blocks), 3.0), (blocks.x + blocks.x2) / 2])
    assert SPECIES[fitted.predict(middles)].tolist() == blocks.predicted.tolist()
    covered = ((blocks.x2 - blocks.x) * (blocks.y2 - blocks.y)).sum()
    assert covered == approx(np.ptp(X[:, 2]) * np.ptp(X[:, 0]) * 1.08**2)
    assert layer(spec, "points")[["x", "y"]].values.tolist() == X[:, [2, 0]].tolist()


def test_a_tree_and_its_search(api):
    depths = [1, 2, 3]
    path = plots(api, "classifiers", IRIS | {"algorithm": "decision_tree", "search": {"grid": {"max_depth": depths}}})
    tree = DecisionTreeClassifier(random_state=0)
    train, test = validation_curve(tree, X, Y, param_name="max_depth", param_range=depths, cv=FOLDS)
    spec = api.get(f"{path}/search")
    errors = layer(spec, "errors").pivot(index="setting", columns="series", values="score")
    assert errors["train"].tolist() == approx(1 - train.mean(axis=1))
    assert errors["test (cross-validated)"].tolist() == approx(1 - test.mean(axis=1))
    best = depths[test.mean(axis=1).argmax()]
    assert layer(spec, "chosen_errors").setting.tolist() == [best]

    tree.set_params(max_depth=best).fit(X, Y)
    boxes = layer(api.get(f"{path}/tree"), "nodes").text
    assert boxes[0][0] == f"{NAMES[tree.tree_.feature[0]]} ≤\u00a0{tree.tree_.threshold[0]:.3g}?"
    assert sorted(int(lines[-1].split()[0]) for lines in boxes) == sorted(tree.tree_.n_node_samples)
    shares = layer(api.get(f"{path}/importances"), "bars").set_index("name").value
    summary = api.get(path.removesuffix("/plots"))["summary"]
    assert shares.to_dict() == approx(summary["importances"])
    assert [summary["split_gains"][name] for name in NAMES] == approx(tree.feature_importances_)


def test_a_deep_tree_is_cut_and_says_so(api):
    noise = np.random.default_rng(0).normal(size=(400, 2)).tolist()
    body = {"dataset": {"columns": ["x", "y"], "rows": noise}, "target": "y", "algorithm": "decision_tree"}
    spec = api.get(f"{plots(api, 'regressors', body)}/tree")
    assert "of 399 splits" in notes(spec)
    ends = [lines for lines in layer(spec, "nodes").text if not any("?" in line for line in lines)]
    assert sum(int(lines[1].split()[0]) for lines in ends) == 400


def test_a_curve_over_dates_keeps_one_time_of_day(api):
    moments = pd.date_range("2020-01-01", periods=300, freq="73h")
    dataset = upload(api, pd.DataFrame({"at": moments, "load": moments.hour * 10.0}))
    path = plots(api, "regressors", {"dataset": dataset, "target": "load", "algorithm": "linear"})
    assert layer(api.get(f"{path}/fit"), "model").y.tolist() == approx([moments[150].hour * 10] * 600, abs=1e-3)


def test_categories_in_a_tree_and_on_a_boundary(api):
    rows = [
        {"纹理": "清晰" if at < 6 else "模糊", "密度": at % 3, "好瓜": "是" if at < 6 else "否"} for at in range(10)
    ]
    path = plots(api, "classifiers", {"dataset": {"rows": rows}, "target": "好瓜", "algorithm": "decision_tree"})
    spec = api.get(f"{path}/tree")
    root, left, right = layer(spec, "nodes").sort_values(["y", "x"]).text
    assert layer(spec, "turns").sort_values("x").text.tolist() == ["yes", "no"]
    outcomes = {"纹理 =\u00a0清晰?": ["是 (100%)", "否 (100%)"], "纹理 =\u00a0模糊?": ["否 (100%)", "是 (100%)"]}
    assert [left[0], right[0]] == outcomes[root[0]]
    spec = api.get(f"{path}/decision_boundary", y="纹理")
    blocks = layer(spec, "regions")
    assert dict(zip(spec["params"][0]["value"], blocks.sort_values("y").predicted, strict=True)) == {
        "清晰": "是",
        "模糊": "否",
    }


def test_a_regressor_before_and_after_its_dataset_goes(api):
    dataset = upload(api, pd.DataFrame(X[:, 2:], columns=["length", "width"]).assign(kind=SPECIES[Y]))
    path = plots(
        api,
        "regressors",
        {"dataset": dataset, "target": "width", "features": ["length"], "algorithm": "linear"}
        | {"validation": {"method": "cv"}},
    )
    spec = api.get(f"{path}/fit")
    line = layer(spec, "model")
    assert line.y.tolist() == approx(np.polyval(np.polyfit(X[:, 2], X[:, 3], 1), line.x))
    assert layer(spec, "points").values.tolist() == X[:, 2:].tolist()
    held_out = cross_val_predict(LinearRegression(), X[:, 2:3], X[:, 3], cv=KFold(5, shuffle=True, random_state=0))
    points = layer(api.get(f"{path}/residuals", color="kind"), "points")
    assert (points.y.tolist(), points.color.tolist()) == (approx(X[:, 3] - held_out), SPECIES[Y].tolist())

    api.call("DELETE", f"/v1/datasets/{dataset}")
    assert layer(api.get(f"{path}/fit"), "points").to_numpy() == approx(np.column_stack([X[:, 3], held_out]))
    assert "no rows are shown" in notes(api.get(f"{path}/fit", x="length"))
    assert api.refusal(f"{path}/residuals?color=kind", status=409, method="GET")["code"] == "dataset_gone"


def test_clusters_are_in_the_datas_units_even_without_the_dataset(api):
    rows = {"columns": NAMES, "rows": X.tolist()}
    grid = {"search": {"grid": {"n_clusters": [2, 3]}}}
    path = plots(api, "clusterers", {"dataset": rows, "preprocess": {"scale": "standard"}} | grid)
    assert kinds(api, path) == {"scatter", "search"}
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    fits = [KMeans(k, n_init=10, random_state=0).fit(standard) for k in (2, 3)]
    assert layer(api.get(f"{path}/search"), "inertia").score.tolist() == approx(
        [fit.inertia_ for fit in fits], rel=0.01
    )
    spec = api.get(f"{path}/scatter")
    points = layer(spec, "points")
    assert points[["x", "y"]].to_numpy() == approx(X[:, 2:])
    assert metrics.adjusted_rand_score(points.color, fits[0].labels_) == 1
    assert layer(spec, "centres").to_numpy() == approx(points.groupby("color").mean().to_numpy())


def test_a_reducer_and_a_detector(api):
    path, fitted = plots(api, "reducers", UNSCALED), PCA(2).fit(X)
    points = layer(api.get(f"{path}/scatter"), "points")
    assert (points[["x", "y"]].to_numpy(), points.color.tolist()) == (approx(fitted.transform(X)), SPECIES[Y].tolist())
    assert layer(api.get(f"{path}/variance"), "total").share.tolist() == approx(
        fitted.explained_variance_ratio_.cumsum()
    )
    rows = [[at % 7, at % 5] for at in range(39)] + [[50, 60]]
    body = {"dataset": {"columns": ["a", "b"], "rows": rows}, "params": {"contamination": 0.025}}
    points = layer(api.get(f"{plots(api, 'detectors', body)}/scatter"), "points")
    assert points[points.color == "an anomaly"][["x", "y"]].values.tolist() == [[50, 60]]


def test_rules(api):
    baskets = {"baskets": [["啤酒", "尿布"], ["啤酒", "尿布"], ["啤酒"], ["奶"]]}
    path = plots(api, "rulesets", {"dataset": baskets})
    assert layer(api.get(f"{path}/rules"), "bars").values.tolist() == [
        ["尿布 → 啤酒", approx(4 / 3), "1.33 (100%, 2)"],
        ["啤酒 → 尿布", approx(4 / 3), "1.33 (67%, 2)"],
    ]
    assert sorted(layer(api.get(f"{path}/scatter"), "points").y) == approx([2 / 3, 1])


def test_the_histogram_of_baskets_counts_items(api):
    dataset = api.post("/v1/datasets", {"baskets": [["a", "b"], ["b", "b"], ["c", "b", "a"]]})["id"]
    bars = layer(api.get(f"/v1/datasets/{dataset}/plots/histogram"), "bars")
    assert bars[["name", "value"]].values.tolist() == [["b", 3], ["a", 2], ["c", 1]]


def test_a_maze(api):
    path = session(api, {"kind": "grid", "map": ["S#G", "...", "H##"]}, 0)
    assert kinds(api, f"{path}/plots") == {"policy", "q_table"}
    assert layer(api.get(f"{path}/plots/policy"), "arrows").empty
    api.post(f"{path}/train", {"episodes": 300})
    spec = api.get(f"{path}/plots/policy")
    assert layer(spec, "values").value.tolist() == approx([0.729, 0.81, 0.9, 1])
    assert layer(spec, "arrows")[["x", "y", "angle"]].values.tolist() == [
        [0, 0, 180],
        [0, 1, 90],
        [1, 1, 90],
        [2, 1, 0],
    ]
    assert layer(spec, "squares").square.tolist() == ["wall", "goal", "hole", "wall", "wall"]
    history = pd.DataFrame(api.get(f"{path}/history", limit=1000)["items"])
    means = layer(api.get(f"{path}/plots/returns"), "mean").y
    assert means.tolist() == approx(history["return"].rolling(15, min_periods=1).mean().tolist())
    spec = api.get(f"{path}/plots/convergence")
    assert layer(spec, "points").x.tolist() == approx([0.729, 0.81, 0.9, 1])
    changed = history.max_change > 1e-9
    assert layer(spec, "episodes").y[changed].tolist() == history.max_change[changed].tolist()
    for kind in kinds(api, f"{path}/plots"):
        assert len(texts(api.http.get(f"{path}/plots/{kind}.svg").content)) > 8


def test_a_route_into_a_hole_is_not_called_the_end(api):
    path = session(api, {"kind": "grid", "map": ["S.H"], "step_reward": -1}, 200)
    assert "into a hole" in str(api.get(f"{path}/plots/policy")["title"])


def test_the_cliff_and_worlds_without_a_map(api):
    spec = api.get(session(api, {"kind": "gymnasium", "id": "CliffWalking-v1"}, 1500) + "/plots/policy")
    assert layer(spec, "squares").square.tolist() == ["cliff"] * 10 + ["goal"]
    assert layer(spec, "arrows").on_route.sum() == 13
    path = session(api, {"kind": "external", "actions": ["a", "b"]}, 0)
    assert kinds(api, f"{path}/plots") == set()
    api.post(f"{path}/learn", {"state": "s", "action": "b", "reward": 2})
    assert layer(api.get(f"{path}/plots/q_table"), "numbers").text.tolist() == ["0", "★ 2"]
    assert api.refusal(f"{path}/plots/policy.png", status=404, method="GET")["code"] == "no_such_picture"


def test_users_text_stays_text_in_every_picture(api):
    names = ['zq\\"+1+"\\', "<b>zq体重 [kg]</b>", "zq.a\x01'b", "zq'class"]
    levels = ["__proto__", 'zq"\\', "<script>zq</script>"]
    rows = [[at, at * 7 % 13, levels[at // 10], levels[at // 10]] for at in range(30)]
    dataset = api.post("/v1/datasets", {"columns": names, "rows": rows})["id"]
    learned = {
        "dataset": dataset,
        "features": names[1:3],
        "validation": {"method": "none"},
        "algorithm": "decision_tree",
    }
    paths = [
        f"/v1/datasets/{dataset}/plots",
        plots(api, "classifiers", learned | {"target": names[3]}),
        plots(api, "regressors", learned | {"target": names[0]}),
        plots(api, "clusterers", {"dataset": dataset, "algorithm": "hierarchical", "params": {"n_clusters": 2}}),
        plots(api, "rulesets", {"dataset": dataset}),
    ]
    seen = set()
    for path in paths:
        for item in api.get(path)["items"]:
            chosen = {"x": names[2]} if "x" in item["options"] else {}
            compiled = vl_convert.vegalite_to_vega(api.get(f"{path}/{item['kind']}", **chosen))
            assert [code for code in code_in(compiled) if "zq" in code or "proto" in code] == []
            reply = api.http.get(f"{path}/{item['kind']}.svg", params=chosen)
            assert reply.headers["content-security-policy"] == "default-src 'none'; sandbox"
            assert b"<script" not in reply.content
            seen |= set(texts(reply.content))
    assert seen >= {names[0], names[1], "zq.a\ufffd'b", names[3], *levels}


@pytest.mark.parametrize(
    ("asked", "status", "said"),
    [
        ("datasets/nothing/plots", 404, "nothing"),
        ("datasets/iris/plots/scater.svg", 404, "Did you mean 'scatter'?"),
        ("datasets/iris/plots/scatter?x=sepal_lenght", 422, "Did you mean 'sepal_length'?"),
        ("datasets/iris/plots/scatter?colour=species", 422, "Did you mean 'color'?"),
        ("datasets/iris/plots/histogram?y=species", 422, "leave out `y`"),
        ("datasets/iris/plots/histogram?color=petal_width", 422, "takes categories"),
    ],
)
def test_refusals(api, asked, status, said):
    assert said in api.refusal(f"/v1/{asked}", status=status, method="GET")["detail"]


def test_a_png_twice_is_the_same(api):
    first, second = (api.http.get("/v1/datasets/iris/plots/scatter.png") for _ in range(2))
    assert (first.headers["content-type"], first.content[:4]) == ("image/png", b"\x89PNG")
    assert first.content == second.content


@pytest.mark.system
def test_rendering_is_bounded_in_time_and_number(new_server):
    server = new_server(max_picture_seconds=0.001, max_queued_pictures=1)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(server.http.get, ["/v1/datasets/iris/plots/scatter.png"] * 8)
    assert {reply.json()["code"] for reply in replies} == {"timed_out", "busy"}
    assert len(layer(server.get("/v1/datasets/iris/plots/scatter"), "points")) == 150
