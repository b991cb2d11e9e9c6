"""What a sketch reports on rows that have changed, and on rows that have not."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from app.errors import InvalidInput
from app.ml import stored
from app.ml.drift import loops
from app.ml.drift.histograms import number_edges
from app.ml.drift.report import Comparison
from app.ml.drift.sketch import Chosen, answers_of
from app.ml.families import load_model
from app.ml.features.rows import TableRows
from app.ml.model import PredictOptions
from tests.support.training import table_of, trained

WORDS = "the parcel came late and was broken but service is good price too high".split()  # noqa: SIM905


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    tenure = random.integers(0, 73, n_rows)
    return {
        "tenure": tenure,
        "spend": random.lognormal(3, 1, n_rows),
        "plan": random.choice(["basic", "plus", "pro"], n_rows, p=[0.6, 0.3, 0.1]),
        "town": [f"town {number}" for number in random.integers(0, 200, n_rows)],
        "note": [" ".join(random.choice(WORDS, 6)) for _ in range(n_rows)],
        "joined": (np.datetime64("2024-01-01") + random.integers(0, 300, n_rows)).astype(str),
        "y": tenure + random.normal(0, 10, n_rows),
    }


def table(columns):
    return table_of(
        columns, **{name: kind for name, kind in (("note", "text"), ("town", "category")) if name in columns}
    )


def compared(model, frame, with_rows=True):
    values = model.reader.read(TableRows(frame))[0]
    counts = model.sketch.count(values, answers_of(model.predict_values(values, PredictOptions())))
    rows, repeats = (values, model.repeats_in(TableRows(frame))) if with_rows else (None, np.inf)
    return Comparison(model.sketch, model.encoder.features, counts, rows, model.reader.hidden, repeats)


def drifted(model, frame):
    report = compared(model, frame).report()
    return [each.name for each in report.features if each.drifted] + ["answers"] * report.answers.drifted


@pytest.fixture(scope="module")
def old():
    return table(customers(600, 0))


@pytest.fixture(scope="module")
def model(old):
    return trained("regressor", old, "ridge", validation={"method": "holdout"})


@pytest.fixture(scope="module")
def new():
    return table(customers(300, 1)).frame


def in_a_third(value, name):
    return pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit(value)).otherwise(name).alias(name)


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        (pl.col("tenure") / 12, "tenure: median 3"),
        (pl.col("spend") + pl.col("spend").std() / 2, "spend: median"),
        (in_a_third(-999, "tenure"), "tenure: 33% of values are about -"),
        (in_a_third("das Paket kam spät und kaputt", "note"), "note: in 33% of rows, about 50% or less of the terms"),
        (in_a_third(None, "spend"), "spend: 33% missing, was 0%"),
        (in_a_third(None, "joined"), "joined: 33% missing, was 0%"),
        (in_a_third("gold", "plan"), "plan: 33% are values that training never saw, where 0% was expected"),
        (pl.lit("pro").alias("plan"), "plan: 'pro' in 100% of rows"),
        (pl.lit("town 7").alias("town"), "town: a group of rarer values in 100% of rows"),
        (pl.lit("包裹很晚").alias("note"), "note: in a typical row, 0% of the terms are familiar, was 100%"),
        (pl.col("joined").dt.offset_by("-50y"), "joined: median 1974"),
    ],
)
def test_a_change_is_found_and_put_into_words(model, new, change, detail):
    first, *others = compared(model, new.with_columns(change)).report().features
    assert first.drifted
    assert first.detail.startswith(detail)
    assert not any(each.drifted for each in others)


def test_unchanged_rows_and_later_dates_have_not_drifted(model, new):
    assert drifted(model, new) == drifted(model, new.with_columns(pl.col("joined").dt.offset_by("30y"))) == []
    assert drifted(model, new[:0]) == []


def test_a_date_in_another_age_has_drifted(model, new):
    assert "joined" in drifted(model, new.with_columns(joined=pl.col("joined").dt.offset_by("7000y")))


def test_a_change_must_be_large_as_well_as_beyond_chance():
    random = np.random.default_rng(0)
    model = trained("regressor", table_of({"x": (x := random.normal(size=10_000)), "y": x}), "linear")
    slightly = random.normal(0.12, 1, 30_000)
    assert stats.ks_2samp(x, slightly).pvalue < 1e-9
    report = compared(model, pl.DataFrame({"x": slightly})).report()
    assert (report.n_rows, report.drifted) == (30_000, False)
    assert report.features[0].distance == pytest.approx(stats.ks_2samp(x, slightly).statistic, abs=0.01)
    assert drifted(model, pl.DataFrame({"x": [0.8, 1.0, 1.2]})) == []


@pytest.mark.parametrize("factor", [0.001, 1 / 12, 1.6, 1000])
def test_a_median_is_estimated_from_counts(model, new, factor):
    detail = compared(model, new.with_columns(pl.col("spend") * factor), with_rows=False).report().features[0].detail
    assert detail.startswith("spend: median about ")
    assert float(detail.split()[3].rstrip(",")) == pytest.approx(new["spend"].median() * factor, rel=0.1)


@given(st.lists(st.floats(-1e100, 1e100) | st.integers(-3, 3) | st.just(np.nan), min_size=1, max_size=300))
def test_rows_are_counted_as_numpy_would(cells):
    values = np.array(cells, float)
    edges = number_edges(np.sort(values[::2][~np.isnan(values[::2])]))
    counts = np.zeros(len(edges) + 2)
    loops.count_rows(values[:, None], np.array([[0, 0, 0, len(counts), 0, len(edges)]]), edges, counts)
    bins = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values, "right"))
    assert np.isfinite(edges).all()
    assert counts.tolist() == np.bincount(bins, minlength=len(counts)).tolist()


def test_the_statistics_are_scipys():
    old, new = np.array([0.0, 30, 50, 20]), np.array([0.0, 10, 20, 30])
    ranks = stats.mannwhitneyu(*(np.repeat(range(4), each.astype(int)) for each in (old, new)), use_continuity=False)
    assert 2 * stats.norm.sf(loops._rank_sum_z.py_func(old, new, 100, 60)) == pytest.approx(ranks.pvalue, rel=0.1)
    g = stats.chi2_contingency([[20, 80], [30, 30]], lambda_="log-likelihood").statistic
    assert sum(loops._deviance.py_func(*pair, 100 / 160) for pair in ((20, 30), (80, 30))) == pytest.approx(g)


def test_the_sketch_holds_no_rare_value(model, old):
    spend, town, note = (next(each for each in model.sketch.histograms if each.feature == at) for at in (1, 3, 4))
    assert not set(spend.edges) & set(old.frame["spend"])
    assert "town" not in str(dict(town))
    assert set(WORDS) == set(note.terms) <= set(model.encoder.known_terms[4])


def test_the_predict_keys_warning_neither_shows_nor_depends_on_a_training_value(model, new):
    (warning,) = compared(model.restricted, new.with_columns(pl.col("tenure") / 12)).warnings(with_values=False)
    assert warning.detail == "These rows differ from the training rows in 'tenure', so their answers may be off."
    for town in ("town 7", "nowhere"):
        assert compared(model.restricted, new.with_columns(town=pl.lit(town))).warnings(with_values=False) == []


@pytest.mark.parametrize("change", [{"feature": 99}, {"feature": 2}, {"edges": np.zeros(1)}, {"design_effect": 0}])
def test_a_sketch_that_does_not_fit_is_refused(model, change):
    first, *others = model.sketch.histograms
    sketch = model.sketch.model_copy(update={"histograms": [first.model_copy(update=change), *others]})
    with pytest.raises(InvalidInput, match="not a whole learnd model"):
        load_model(stored.save(model.model_copy(update={"sketch": sketch})))


def days(start, stop):
    day, random = np.arange(start, stop), np.random.default_rng(start)
    warmth = 15 - 10 * np.cos(2 * np.pi * day / 365) + random.normal(0, 2, len(day))
    columns = {"date": (np.datetime64("2020-01-01") + day).astype(str), "warmth": warmth, "reach": 100 + day}
    price = random.uniform(8, 12, len(day))
    return table_of(columns | {"price": price, "y": day + 5 * warmth - 9 * price + random.normal(0, 5, len(day))})


def test_a_series_may_move_on_but_not_change_its_units():
    model = trained("regressor", days(0, 730), "linear")
    assert [drifted(model, days(start, start + n).frame) for start, n in ((730, 50), (900, 90), (730, 700))] == [[]] * 3
    changes = pl.col("warmth") * 1.8 + 32, pl.col("reach") * 1000, pl.col("price") + 0.6
    for change in changes:
        assert drifted(model, days(730, 1030).frame.with_columns(change)) == [change.meta.output_name()]


def test_the_month_of_a_yearly_panel_may_move_on():
    year, month, shop = (
        each.ravel() for each in np.meshgrid(range(2015, 2022), range(1, 13), range(10), indexing="ij")
    )
    sales = table_of({"year": year, "month": month, "floor": 100.0 + shop, "y": year + month + shop})
    model = trained("regressor", replace(sales, frame=sales.frame[:720]), "linear", validation={"order_by": "year"})
    assert drifted(model, sales.frame[720:750]) == drifted(model, sales.frame[720:]) == []


def visits(n_patients, seed):
    random, patient = np.random.default_rng(seed), np.arange(20 * n_patients) // 20
    height, pulse = random.normal(170, 10, n_patients)[patient], random.normal(70, 10, len(patient))
    return table_of({"patient": patient, "height": height, "pulse": pulse, "y": height + pulse})


def test_the_rows_of_one_entity_count_as_one():
    model = trained("regressor", visits(50, 0), "linear", validation={"group_by": "patient"})
    assert sum(bool(drifted(model, visits(10, seed).frame)) for seed in range(1, 21)) <= 1
    assert drifted(model, visits(15, 9).frame.with_columns(pl.col("pulse") + 5))[0] == "pulse"


def test_new_rows_count_in_full_where_their_ids_show_that_they_do_not_repeat():
    model = trained("regressor", visits(150, 0), "linear", validation={"group_by": "patient"})
    once_each = visits(300, 1).frame[::20]
    taller = once_each.with_columns(pl.col("height") + 7)
    assert (drifted(model, once_each), drifted(model, taller)[0]) == ([], "height")
    assert drifted(model, taller.drop("patient")) == []  # They could be 15 patients.


def test_repeated_entities_are_found_without_a_validation_that_names_them():
    def renamed(old):
        return table_of(old.frame.rename({"patient": "patient_id"}).to_dict())

    model = trained("regressor", renamed(visits(50, 0)), "linear", validation={"method": "holdout"})
    assert sum(bool(drifted(model, renamed(visits(10, seed)).frame)) for seed in range(1, 11)) <= 1


def test_a_log_with_late_entries_is_a_series():
    old = days(0, 730)
    late = replace(old, frame=old.frame[[*range(100), *range(105, 730), *range(100, 105)]])
    assert drifted(trained("regressor", late, "linear", validation={"folds": 2}), days(730, 790).frame) == []


def test_customers_sorted_by_their_date_of_signing_up_are_no_series():
    random = np.random.default_rng(0)
    tenure = np.sort(random.uniform(0, 72, 600))
    signed_up = (np.datetime64("2024-01-01") - (30 * tenure).astype(int)).astype(str)
    old = table_of({"signup_date": signed_up, "tenure": tenure, "y": tenure + random.normal(0, 10, 600)})
    in_years = old.frame[::2].with_columns(pl.col("tenure") / 12)
    assert drifted(trained("regressor", old, "linear"), in_years)[0] == "tenure"


def test_a_tail_is_told_by_a_round_number():
    claims = np.arange(600) % 25 == 0
    model = trained("regressor", table_of({"claims": 2 * claims, "y": claims + np.arange(600) % 2}), "linear")
    detail = compared(model, pl.DataFrame({"claims": [0, 0, 0, 2] * 75})).report().features[0].detail
    assert detail == "claims: 25% of values are about 1 or more, was 4%"


@pytest.mark.system
@pytest.mark.parametrize("n_training", [40, 400])
def test_false_alarms_are_rare(n_training):
    pool, alarms = table(customers(5000, 99)).frame, []
    for seed in range(12):
        model = trained("regressor", table(customers(n_training, seed)), "ridge")
        alarms += [bool(drifted(model, pool.sample(n_rows, seed=seed))) for n_rows in (50, 100, 300, 1000, 5000)]
    assert np.mean(alarms) <= 0.05


def test_chosen_labels_are_counted_as_a_list_of_them_is(old):
    model = trained("classifier", old, "logistic", target="plan", validation={"method": "none"})
    chosen = Chosen(np.array(model.classes, object), np.random.default_rng(0).integers(0, len(model.classes), 50))
    assert model.sketch.coded(chosen).tolist() == model.sketch.coded(list(chosen)).tolist()
