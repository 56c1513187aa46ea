"""Gathering each page's triples on disk, since a sorted spreadsheet scatters them."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby

from crawler.formats.screaming_frog.columns import Triple


class TriplesByPage:
    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._scratch.execute("CREATE TABLE triples (url, subject, predicate, object)")

    def add(self, url: str, triple: Triple) -> None:
        self._scratch.execute("INSERT INTO triples VALUES (?, ?, ?, ?)", (url, *triple))

    def pages(self) -> Iterator[tuple[str, list[Triple]]]:
        rows = self._scratch.execute("SELECT * FROM triples ORDER BY url, rowid")
        for url, of_page in groupby(rows, key=lambda row: row[0]):
            yield url, [Triple(*row[1:]) for row in of_page]

    def close(self) -> None:
        self._scratch.close()
