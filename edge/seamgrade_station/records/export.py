"""The records as CSV."""

from typing import TextIO

from seamgrade.spreadsheet import csv_writer
from seamgrade_station.records.database import COLUMNS, Database

_FLAGS = ("borderline", "clock_synced")
#: Each page is read on its own, so a slow reader never keeps the station from shortening its log.
_PAGE_ROWS = 2000


def write_csv(database: Database, file: TextIO) -> None:
    cells = [f"iif({name}, 'true', 'false')" if name in _FLAGS else f'"{name}"' for name in COLUMNS]
    query = f"SELECT ?1 || '-' || seq, ?1, {', '.join(cells)} FROM results"
    query += " WHERE seq BETWEEN ?2 AND ?3 ORDER BY seq"
    writer = csv_writer(file)
    writer.writerow(["id", "epoch", *COLUMNS])
    for first in range(1, database.last_seq() + 1, _PAGE_ROWS):
        page = database.connection.execute(query, (database.epoch, first, first + _PAGE_ROWS - 1)).fetchall()
        writer.writerows(page)
