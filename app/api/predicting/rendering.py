"""What the operations of /v1 share in rendering a reply."""

from urllib.parse import quote

from app.api.http.replies import to_json, to_json_in_slices
from app.api.predicting.operation import Rendered
from app.messages import translate
from app.ml.model import Reply
from app.schema import Notice
from app.services.downloads import Download
from app.tables.output import to_csv

_MOST_WARNING_HEADERS = 5
_LONGEST_WARNING = 200
_CSV_HEADERS = [(b"content-type", b"text/csv; charset=utf-8"), (b"x-content-type-options", b"nosniff")]


def render_result(result: Reply | Download, source: object) -> Rendered:
    """Renders a download as CSV with its warnings in headers, and anything else as JSON."""
    if isinstance(result, Download):
        return Rendered(to_csv(result.frame), [*_CSV_HEADERS, *map(_header, result.warnings[:_MOST_WARNING_HEADERS])])
    # Rows that came as a JSON list are few, or else in a worker. A short body can name a dataset of any length.
    return Rendered(to_json(result) if isinstance(source, list) else to_json_in_slices(result))


def _header(warning: Notice) -> tuple[bytes, bytes]:
    detail = quote(translate(warning.detail)[:_LONGEST_WARNING], safe=" ,.:()")
    return b"learnd-warning", f"{warning.code}: {detail}".encode()
