"""Which rows a model knows from its training."""

import numpy as np
import pytest

from app.ml.features.rows import TableRows
from tests.support.customers import customers
from tests.support.training import NO_VALIDATION, table_of, trained

EVERYONE = customers(900).rename(columns={"Churn": "y"})
IS_OLD = np.arange(900) < 600


def seen(old, new):
    model = trained("classifier", table_of(old.to_dict("list")), "logistic", validation=NO_VALIDATION)
    return model.seen.holds(TableRows(table_of(new.to_dict("list")).frame))


def test_rows_are_known_though_their_counter_and_export_date_changed():
    old, new = EVERYONE[:600].assign(c1=range(600), exported="2024-01-31"), EVERYONE[::-1]
    assert (seen(old, new.assign(c1=range(900), exported="2024-02-29")) == IS_OLD[::-1]).all()


def test_an_id_tells_equal_rows_apart():
    few = EVERYONE[["customerID", "Contract", "y"]]
    assert (seen(few[:600], few) == IS_OLD).all()


@pytest.mark.parametrize("columns", [["Contract", "y"], ["Contract", "tenure", "y"]], ids=len)
def test_rows_that_match_by_chance_are_new(columns):
    few = EVERYONE[columns]
    assert not seen(few[:600], few[600:]).any()
    assert seen(few[:600], few[:600][::-1]).all()


def test_among_rows_that_often_repeat_each_training_row_accounts_for_one():
    few = EVERYONE[["Contract", "tenure", "y"]]
    assert seen(few[:200], few[:300]).sum() == 200


def test_every_copy_of_a_training_row_is_known():
    twice = EVERYONE.drop(columns="customerID").iloc[np.tile(np.arange(100), 2)]
    assert seen(twice, twice.iloc[np.tile(np.arange(100), 3)]).all()
