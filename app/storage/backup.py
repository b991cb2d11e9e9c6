"""Copies a data folder's database, also while a server writes to it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from app.errors import StorageFailed
from app.messages import tr
from app.storage.sqlite import FILE_NAME


def back_up(folder: Path, copy: Path) -> None:
    """Writes the state of one moment to `copy`, which appears only once it is whole and on the disk."""
    source = folder / FILE_NAME
    if not source.is_file():
        raise StorageFailed(tr("There is no {path}. Name the data folder with --data-dir.", path=source))
    if copy.exists():
        raise StorageFailed(tr("{path} exists already. Name a new file.", path=copy))
    if not copy.parent.is_dir():
        raise StorageFailed(tr("There is no folder {path}.", path=copy.parent))
    descriptor, partial = tempfile.mkstemp(".partial", f"{copy.name}.", copy.parent)
    try:
        with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", uri=True)) as connection:
            # SQLite's own backup starts again at every write, so on a busy server it never ends.
            connection.execute("VACUUM INTO ?", [partial])
        os.fsync(descriptor)
        os.replace(partial, copy)
    except sqlite3.Error as error:
        raise StorageFailed(tr("{path} cannot be copied: {reason}.", path=source, reason=str(error))) from None
    finally:
        os.close(descriptor)
        Path(partial).unlink(missing_ok=True)
