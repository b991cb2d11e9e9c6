"""How much one request may ask for. Each is a setting: `LEARND_MAX_ROWS`, `--max-rows`."""

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

USABLE_SHARE = 0.9
"""Of `memory_bytes`. The rest is for the libraries' code, the kernel, and what a worker takes before it is stopped."""
BYTES_PER_CELL = 40
"""At the peak of reading a table."""
BYTES_PER_JSON_VALUE = 128
_IDLE_BYTES = 440 * 2**20
"""What the server and its fork servers take, with their libraries loaded."""
_LEAST_SPARE_BYTES = 2**26
_WORKER_LIBRARY_BYTES = 2**28
_SPARE_BYTES_PER_UNIT = {
    "max_body_bytes": 6,
    "max_unpacked_bytes": 4,
    "max_reading_bytes": 1,
    "max_json_values": BYTES_PER_JSON_VALUE * 3 // 2,
    "max_cells": BYTES_PER_CELL * 2,
    "max_reply_cells": BYTES_PER_JSON_VALUE * 3 // 2,
    "max_distances": 128,
    "max_training_bytes": 2,
    "max_worker_bytes": 1,
    "max_loaded_bytes": 4,
    "max_json_recommendations": 256,
    "max_rl_cells": 1_024,
    "max_rl_batch": 16_384,
    "max_rl_bandit_values": 24,
    "max_rl_loaded_bytes": 8,
}


class Limits(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    memory_bytes: PositiveInt | None = None
    """Memory for the server and its workers together. If not set, that of the machine or the container."""
    max_memory_wait_seconds: PositiveFloat = 30
    """Time that a request waits for memory that others hold."""
    max_body_bytes: PositiveInt = 512 * 2**20
    """Bytes in one request, uploads and model imports included."""
    max_unpacked_bytes: PositiveInt = 2 * 2**30
    """Bytes that gzip, XLSX or Parquet may unpack to, and bytes of text in a dataset."""
    max_reading_bytes: PositiveInt = 8 * 2**30
    """Memory to read one workbook or Parquet file."""
    max_reading_seconds: PositiveFloat = 900
    """Time to read one workbook or Parquet file."""
    max_json_depth: int = Field(32, ge=1, le=200)
    """Lists and objects inside each other, in a JSON request or file."""
    max_json_values: PositiveInt = 60_000_000
    """Numbers, strings, lists and objects in a JSON request or file."""
    max_rows: PositiveInt = 8_000_000
    """Rows in a dataset, however it is made."""
    max_columns: PositiveInt = 10_000
    """Columns in a dataset."""
    max_cells: PositiveInt = 250_000_000
    """Rows times columns in a dataset."""
    max_json_predictions: PositiveInt = 1_000_000
    """Rows answered in one JSON reply. A CSV reply takes any dataset."""
    max_reply_cells: PositiveInt = 50_000_000
    """Rows times columns in one JSON reply."""
    max_distances: PositiveInt = 4_000_000
    """Distances in one reply; fewer if the points have over 100 coordinates."""
    max_classes: PositiveInt = 1_000
    """Classes of a classifier."""
    max_search_trials: PositiveInt = 1_000
    """Combinations in a search grid."""
    max_queued_trainings: PositiveInt = 100
    """Trainings that are running or waiting for a worker."""
    max_training_seconds: PositiveFloat = 3_600
    """The default and the longest `timeout_s` of a training."""
    max_training_bytes: PositiveInt = 4 * 2**30
    """Memory that a training may plan to use for its largest arrays."""
    max_worker_bytes: PositiveInt = 16 * 2**30
    """Memory that a training, a picture or a large batch may really use. Beyond it, its worker is stopped."""
    max_loaded_bytes: PositiveInt = 4 * 2**30
    """Memory for datasets and models. Beyond it, those used longest ago are dropped, and read again when needed."""
    max_itemsets: PositiveInt = 2_000_000
    """Frequent itemsets of a ruleset."""
    max_rules: PositiveInt = 10_000_000
    """Rules of a ruleset."""
    max_json_recommendations: PositiveInt = 5_000_000
    """Baskets times `limit` in one JSON reply. A CSV reply takes any dataset."""
    max_pairwise_rows: PositiveInt = 100_000
    """Rows for work that compares them pair by pair: `hierarchical`, `tsne`, and `dbscan` or `lof` on wide tables."""
    max_queued_pictures: PositiveInt = 100
    """Pictures that are being drawn or waiting their turn."""
    max_picture_seconds: PositiveFloat = 30
    """Time to render one picture as SVG or PNG."""
    max_rl_cells: PositiveInt = 2_000_000
    """States times actions in an RL session; also the values in one reply's snapshots, and Dyna-Q's memories."""
    max_rl_batch: PositiveInt = 100_000
    """Transitions in one `step` or `learn`; fewer if actions times updates per step is over 1,000."""
    max_rl_pending_decisions: PositiveInt = 100_000
    """Decisions of one session that wait for a reward. Beyond it the oldest expire."""
    max_rl_bandit_values: PositiveInt = 2**26
    """A bandit's actions times the square of its columns: three for a number, and one for a level."""
    max_rl_evaluation_steps: PositiveInt = 200_000_000
    """Steps that one `evaluate` of a session may take."""
    max_rl_planning_seconds: PositiveFloat = 30
    """Time to work out the exact optimum of a world."""
    max_rl_trainings: PositiveInt = 100
    """Calls of `train` that run at once, over all sessions."""
    max_rl_loaded_bytes: PositiveInt = 2**30
    """Memory for RL sessions. Beyond it, idle ones are dropped and read from storage when next used."""


def spare_bytes(memory_bytes: int) -> int:
    """Returns the memory that is left for data and work."""
    return max(_LEAST_SPARE_BYTES, int(memory_bytes * USABLE_SHARE) - _IDLE_BYTES)


def defaults_for(memory_bytes: int) -> dict[str, int]:
    """Returns the defaults of the limits that follow the memory. Those declared in `Limits` are the highest."""
    fitting = {name: spare_bytes(memory_bytes) // cost for name, cost in _SPARE_BYTES_PER_UNIT.items()}
    fitting["max_worker_bytes"] += _WORKER_LIBRARY_BYTES
    return {name: min(value, Limits.model_fields[name].default) for name, value in fitting.items()}
