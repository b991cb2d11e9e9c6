"""Runs in Evidently's environment: reads the cases of `benchmarks.drift`, and prints what its defaults find."""

import json
import sys
import warnings
from typing import Any

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset


def verdicts(case: dict[str, Any]) -> dict[str, Any]:
    def of_type(wanted: str) -> list[str]:
        return [name for name, kind in case["types"].items() if kind == wanted]

    definition = DataDefinition(
        numerical_columns=of_type("number"), categorical_columns=of_type("category"), text_columns=of_type("text")
    )
    old, new = (Dataset.from_pandas(pd.read_parquet(path)[[*case["types"]]], definition) for path in case["paths"])
    tests = Report([DataDriftPreset()], include_tests=True).run(new, old).dict()["tests"]
    failed = [test["metric_config"]["params"].get("column") for test in tests if test["status"] == "FAIL"]
    return {"drifted": None in failed, "columns": [name for name in failed if name]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([verdicts(case) for case in json.load(sys.stdin)]))
