"""Made-up tables of any size."""

import numpy as np
import polars as pl


def orders(n_rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": np.arange(n_rows),
            **{f"x{axis}": random.normal(size=n_rows).round(4) for axis in range(5)},
            "amount": random.integers(0, 1_000, n_rows),
            "region": random.choice(["north", "south", "east", "west"], n_rows),
            "day": np.datetime64("2020-01-01") + random.integers(0, 1_000, n_rows),
            "shop": random.choice([f"shop {number}" for number in range(500)], n_rows),
        }
    )


def measurements(n_rows: int, n_columns: int) -> pl.DataFrame:
    values = np.random.default_rng(0).normal(size=(n_columns, n_rows)).round(4)
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(values)})


def labelled_orders(n_rows: int) -> pl.DataFrame:
    """With a class `returned` that can partly be learned, and with few enough shops for any algorithm."""
    noise = pl.Series(np.random.default_rng(1).normal(size=n_rows))
    risk = pl.col("x0") + pl.col("x1") * pl.col("x2") + (pl.col("region") == "north").cast(pl.Float64) + noise
    returned = pl.when(risk > 1).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return orders(n_rows).with_columns(pl.col("shop").str.head(6), returned=returned)


def tickets(n_rows: int) -> pl.DataFrame:
    """With a cell of every kind, and a class `urgent` that depends on the text and on two of the numbers."""
    random = np.random.default_rng(2)
    words = ["".join(random.choice(list("abcdefghiklmnoprstu"), 5)) for _ in range(800)]
    is_broken, numbers = random.random(n_rows) < 0.3, measurements(n_rows, 6)
    opened = np.datetime64("2021-01-01T00:00:00") + random.integers(0, 90_000_000, n_rows)
    risk = (numbers["x0"] * numbers["x1"]).to_numpy() + 2 * is_broken + random.normal(size=n_rows)
    return numbers.with_columns(
        team=pl.Series(random.choice(["billing", "delivery", "returns", "accounts"], n_rows)),
        opened=pl.Series([f"{moment}+08:00" for moment in opened]),
        note=pl.Series([" ".join(random.choice(words, 12)) + " broken" * int(each) for each in is_broken]),
        urgent=pl.Series(np.where(risk > 1, "yes", "no")),
    )
