"""An open-data portal that answers as Socrata documents, for the part of SoQL that feeds need."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

import orjson

from crawler.clock import now
from crawler.demo.server import Reply, Route, Visit

Row = dict[str, Any]

CALLS = "anml-c4ll"
DEFAULT_LIMIT, LARGEST_LIMIT = 1_000, 50_000

_JSON = "application/json; charset=utf-8"
_PARAMETERS = {"$select", "$where", "$order", "$limit", "$offset"}
_CONDITION = re.compile(r"\(*(\w+) *(>=|<=|!=|=|<|>) *'([^']*)'\)*")
_COMPARE: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Dataset:
    """The route of `/resource/ID.json`. Its `$where` takes comparisons with text, joined by AND."""

    def __init__(self, rows: Sequence[Row], *, most: int = LARGEST_LIMIT) -> None:
        self.rows = rows
        self.most = most  # rows in one answer, whatever `$limit` says
        self.token: str | None = None  # if set, any other token is turned away
        self.delays: list[int] = []  # 202 or 429, for each of the next requests

    def __call__(self, visit: Visit) -> Reply:
        if self.delays:
            return error(self.delays.pop(0), "not_yet", "Repeat this request in a moment")
        if self.token and visit.headers.get("X-App-Token", self.token) != self.token:
            return error(403, "permission_denied", "That app token is not valid")
        try:
            return Reply(orjson.dumps(self._answer(visit.query)), content_type=_JSON)
        except ValueError as fault:
            return error(400, "query.compiler.malformed", str(fault))

    def _answer(self, query: dict[str, str]) -> list[Row]:
        if unknown := query.keys() - _PARAMETERS:
            raise ValueError(f"Unknown parameters: {sorted(unknown)}")
        offset = int(query.get("$offset", 0))
        limit = min(int(query.get("$limit", DEFAULT_LIMIT)), self.most)
        columns = [column.strip() for column in query.get("$select", "*").split(",")]
        conditions = _conditions(query.get("$where", ""))
        numbered = list(enumerate(self.rows))
        if query.get("$order") != ":id" and offset:
            numbered.reverse()  # without an order, Socrata promises none from page to page
        matching = (
            (number, row)
            for number, row in numbered
            if all(row.get(c) is not None and _COMPARE[op](row[c], v) for c, op, v in conditions)
        )
        return [_shown(n, row, columns) for n, row in islice(matching, offset, offset + limit)]


def error(status: int, code: str, message: str) -> Reply:
    return Reply(orjson.dumps({"code": code, "error": True, "message": message}), status, _JSON)


def portal_routes() -> dict[str, Route]:
    return {f"/resource/{CALLS}.json": Dataset(_calls())}


def calls_feed(origin: str) -> dict[str, Any]:
    return {
        "portal": origin,
        "dataset": CALLS,
        "key": "event_number",
        "where": "category = 'animal'",
        "date_field": "received_at",
        "window_days": 30,
    }


def _calls() -> list[Row]:
    """Return two calls an hour for 45 days: some are outside the window, the rest fill 2 pages."""
    kinds = ("Stray dog", "Stray cat", "Injured dog", "Injured cat", "Found rabbit", "Noise")
    districts = ("Harbour", "Old Town", "Millfield", "North Heath", "Riverside")
    count, latest = 45 * 48, now().replace(minute=0, second=0)
    return [
        {
            "event_number": f"C{10_000 + n}",
            "received_at": f"{latest - timedelta(minutes=30 * (count - n)):%Y-%m-%dT%H:%M:%S}.000",
            "category": "other" if (kind := kinds[n % len(kinds)]) == "Noise" else "animal",
            "call_type": kind,
            "species": kind.partition(" ")[2] or None,
            "district": districts[n % len(districts)],
        }
        for n in range(count)
    ]


def _conditions(where: str) -> list[tuple[str, ...]]:
    found = [_CONDITION.fullmatch(part.strip()) for part in where.split(" AND ") if where]
    if not all(found):
        raise ValueError(f"Cannot read the condition {where}")
    return [match.groups() for match in found if match]


def _shown(number: int, row: Row, columns: list[str]) -> Row:
    """Return the selected columns that are not null, with `:id` only if it is asked for."""
    shown = {k: v for k, v in row.items() if v is not None and ("*" in columns or k in columns)}
    return shown | {":id": f"row-{number:06x}"} if ":id" in columns else shown
