"""What findings say, stored once for all the pages that have them."""

from collections.abc import Iterable

import msgspec
from more_itertools import chunked
from sqlalchemy import select

from crawler.checks.model import Finding, Severity
from crawler.store.database import BATCH, Database, digest_id
from crawler.store.tables import finding_texts

_MOST_REMEMBERED = 20_000


def text_id(finding: Finding) -> int:
    return digest_id(msgspec.msgpack.encode(finding))


class Texts:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._read: dict[int, Finding] = {}

    def add(self, findings: Iterable[Finding]) -> None:
        rows = [
            {"project": self._project, "id": text_id(finding), **finding._asdict()}
            for finding in set(findings)
        ]
        self._database.insert_new(finding_texts, rows)

    def lookup(self, ids: Iterable[int]) -> dict[int, Finding]:
        """Return a mapping that has at least these."""
        if len(self._read) > _MOST_REMEMBERED:
            self._read = {}
        c = finding_texts.c
        query = select(c.id, *c[*Finding._fields]).where(c.project == self._project)
        for batch in chunked(set(ids) - self._read.keys(), BATCH):
            for id_, code, severity, *rest in self._database.rows(query.where(c.id.in_(batch))):
                self._read[id_] = Finding(code, Severity(severity), *rest)
        return self._read
