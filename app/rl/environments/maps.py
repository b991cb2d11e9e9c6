"""Maps drawn as rows of letters."""

from app.errors import listed, shown


def checked_map(rows: list[str], letters: str) -> list[str]:
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"the map is ragged: row {number} has {len(row)} squares and row 0 has {len(rows[0])}. "
                "Give every row the same length"
            )
        if strangers := set(row) - set(letters):
            raise ValueError(f"row {number} holds {shown(min(strangers))}. A map is drawn with {listed(letters)}")
    if not any("S" in row for row in rows):
        raise ValueError("the map has no start. Mark a square with 'S'")
    return rows
