"""Maps drawn as rows of letters."""

from app.errors import listed, shown
from app.messages import tr, trn


def checked_map(rows: list[str], letters: str) -> list[str]:
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                trn(
                    "the map is ragged: row {row} has {n} square and row 0 has {first}. Give every row the same length",
                    "the map is ragged: row {row} has {n} squares and row 0 has {first}. "
                    "Give every row the same length",
                    len(row),
                    row=number,
                    first=len(rows[0]),
                )
            )
        if unknown := set(row) - set(letters):
            raise ValueError(
                tr(
                    "row {row} holds {letter}. A map is drawn with {letters}",
                    row=number,
                    letter=shown(min(unknown)),
                    letters=listed(letters),
                )
            )
    if not any("S" in row for row in rows):
        raise ValueError(tr("the map has no start. Mark a square with 'S'"))
    return rows
