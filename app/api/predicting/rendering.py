"""What the operations of /v1 share in rendering a reply."""

from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import quote

from app.api.http.replies import to_json, to_json_in_slices
from app.api.predicting.operation import Rendered
from app.messages import translate
from app.ml.features.rows import ArrayRows
from app.ml.model import Reply
from app.schema import Notice
from app.services.downloads import Download
from app.tables.output import to_csv

_MOST_WARNING_HEADERS = 5
_LONGEST_WARNING = 200
# nginx answers 502 to more than 4 KB of headers in all, and a Chinese character takes nine bytes here.
_WARNING_BYTES = 2_000
_CSV_HEADERS = [(b"content-type", b"text/csv; charset=utf-8"), (b"x-content-type-options", b"nosniff")]


def render_result(result: Reply | Download, source: object) -> Rendered:
    """Renders a download as CSV with its warnings in headers, and anything else as JSON."""
    if isinstance(result, Download):
        return Rendered(to_csv(result.frame), [*_CSV_HEADERS, *warning_headers(result.warnings)])
    # Rows that came in the JSON are few, or else in a worker. A short body can name a dataset of any length.
    return Rendered(to_json(result) if isinstance(source, (list, ArrayRows)) else to_json_in_slices(result))


def warning_headers(warnings: Sequence[Notice]) -> list[tuple[bytes, bytes]]:
    """Returns a header for each of the first warnings, with as much of its detail as fits an equal share."""
    shown = warnings[:_MOST_WARNING_HEADERS]
    return [(b"learnd-warning", _header_value(warning, _WARNING_BYTES // len(shown))) for warning in shown]


def _header_value(warning: Notice, most_bytes: int) -> bytes:
    detail = translate(warning.detail)
    pieces = [f"{warning.code}: ", *(quote(each, safe=" ,.:()") for each in detail[:_LONGEST_WARNING])]
    n_fitting = sum(total <= most_bytes - len("...") for total in accumulate(map(len, pieces)))
    return "".join([*pieces[:n_fitting], "..." if n_fitting <= len(detail) else ""]).encode()
