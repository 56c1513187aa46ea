"""Write percent escapes in upper case in every stored key, and merge the pages that then match.

The frontier, the sitemap log and the cache are keyed by the URL as requested, which stays as it is.
A skipped page's stored result has an outdated cache key, so that page is read again.
"""

import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op
from more_itertools import flatten

from crawler.store.migrations.sql import Row, batches, reflected
from crawler.store.migrations.v2_audits import digest
from crawler.store.migrations.v2_pages import respelled, upper_escapes

revision = "0003"
down_revision = "0002"

_BEST_FIRST = ["rendered", "audited", "consulted", "folded", "noindex", "redirected", "typed"]
_BEST_FIRST += ["unseen", "gone", "orphaned"]


def upgrade() -> None:
    renamed: defaultdict[str, dict[str, str]] = defaultdict(dict)  # new keys by project and old key
    for name in ("pages", "page_history", "site_findings", "records"):
        for row in _rows(reflected(name)):
            if (url := respelled(row["url"])) != row["url"]:
                renamed[row["project"]][row["url"]] = url
    for project, urls in renamed.items():
        _rename_pages(project, urls)
    _update("pages", _page)
    _update("page_history", _page)
    _update("sightings", _page)
    _update("record_changes", lambda row: {"url": respelled(row["url"])})
    _update("frontier", _context)
    _update("memos", lambda row: _memo(row, renamed[row["project"]]))


def _rename_pages(project: str, renamed: dict[str, str]) -> None:
    """Move each page's rows to its new key. Where spellings meet, keep one row of each thing."""
    spellings: dict[str, list[bytes]] = {}
    for old, new in renamed.items():
        spellings.setdefault(new, [digest(new)]).append(digest(old))
    names = ("pages", "page_history", "site_findings", "muted_findings", "records")
    tables, connection = {name: reflected(name) for name in names}, op.get_bind()

    def take(name: str, url: str, column: str = "url_key") -> list[Row]:
        table = tables[name]
        ours = table.delete().where(table.c.project == project, table.c[column].in_(spellings[url]))
        return [dict(row) for row in connection.execute(ours.returning(table)).mappings()]

    def put(name: str, url: str, rows: list[Row], *unique: str) -> None:
        """Insert the rows under `url`. Of those that agree in `unique`, the last one stays."""
        for row in {tuple(row[column] for column in unique): row for row in rows}.values():
            own = digest(url, row["key"]) if row.get("key") else digest(url)
            keys = {"url": url, "page_key": digest(url), "url_key": own}
            connection.execute(tables[name].insert(), {c: keys.get(c, row[c]) for c in row})

    for url in spellings:
        pages, history = sorted(take("pages", url), key=_rank), take("page_history", url)
        if pages:  # The other spellings' history is kept up to where this one's begins.
            own = [row for row in history if row["url"] == pages[-1]["url"]]
            begins = min(row["since"] for row in (pages[-1], *own))
            history = [row for row in history if row["until"] <= begins] + own
        put("pages", url, pages)
        put("page_history", url, history, "until")
        found = sorted(take("site_findings", url), key=lambda row: -row["since"])
        oldest = {(row["finding"], row["until"]): row for row in found}.values()
        open_last = sorted(oldest, key=lambda row: row["until"] is None)
        put("site_findings", url, open_last, "finding", "since")
        put("muted_findings", url, take("muted_findings", url), "finding")
        records = take("records", url, "page_key")
        put("records", url, sorted(records, key=lambda r: (r["is_active"], r["seen_in"])), "key")


def _rank(page: Row) -> tuple[int, ...]:
    """Rank a page's spellings: an open regression wins, then a page of its own, then the latest."""
    standing = -_BEST_FIRST.index(page["standing"])
    own = respelled(page["note"]) != respelled(page["url"])
    return page["baseline"] is not None, own, page["seen_in"], standing


def _page(row: Row) -> Row:
    url = respelled(row["url"])
    new = {"url": url, "url_key": digest(url), "note": respelled(row["note"])}
    if row["standing"] == "folded" and new["note"] == url:
        new |= {"standing": "audited", "note": None}
    if row.get("template"):
        new["template"] = upper_escapes(row["template"])
    if row["baseline"]:
        line, _, audit = row["baseline"].partition(b"\n")
        regressions, canonical = orjson.loads(line)
        new["baseline"] = orjson.dumps([regressions, respelled(canonical)]) + b"\n" + audit
    return new


def _context(row: Row) -> Row:
    context = dict(row["context"])
    if "still_found" in context:
        context["still_found"] = [*map(respelled, context["still_found"])]
    if "canonical" in context:
        context["canonical"] = respelled(context["canonical"])
    return {"context": context}


def _memo(row: Row, renamed: dict[str, str]) -> Row:
    name, value = row["name"], row["value"]
    if name == "sheet/ledger":
        value = _ledger(value)
    elif name == "dfs/live_types":
        value = {respelled(url): value[url] for url in sorted(value, key=value.get)}
    elif name.startswith("mail/audit/") and renamed:
        # It holds a digest of each error that was mailed, which must not be mailed again.
        query = "SELECT DISTINCT code, path FROM findings WHERE project = :project AND "
        query += "(severity = 'error' OR rule LIKE 'regression.%')"
        errors = op.get_bind().execute(sa.text(query), {"project": row["project"]}).all()
        told = set(value)
        value = value + [
            digest(new, *error).hex()
            for old, new in renamed.items()
            for error in errors
            if digest(old, *error).hex() in told
        ]
    return {"value": value}


def _ledger(ledger: Row) -> Row:
    """Re-key the pages that statuses and notes belong to. Rows stay as the sheet spells them."""

    def entry(old: Row) -> Row:
        return old | {name: respelled(old[name]) for name in ("page", "origin") if name in old}

    def pages(work: Row) -> Row:
        urls = {*map(respelled, zlib.decompress(b64decode(work["urls"])).decode().split("\0"))}
        return work | {
            "urls": b64encode(zlib.compress("\0".join(sorted(urls)).encode(), 1)).decode()
        }

    lists: dict[str, Callable[[Any], Any]] = {"marks": entry, "notes": entry, "pages": pages}
    lists["waiting"] = lambda mark: [respelled(mark[0]), *mark[1:]]  # as version 0.1 stored them
    new = ledger | {name: [*map(lists[name], ledger[name])] for name in lists if name in ledger}
    if pending := ledger.get("pending"):
        new["pending"] = pending | {"ledger": _ledger(pending["ledger"])}
    return new


def _rows(table: sa.Table) -> Iterator[Row]:
    return flatten(batches(sa.select(table), list(table.primary_key)))


def _update(name: str, changes: Callable[[Row], Row]) -> None:
    table = reflected(name)
    for row in _rows(table):
        if new := {column: v for column, v in changes(row).items() if v != row[column]}:
            one = table.update().where(*(c == row[c.name] for c in table.primary_key))
            op.get_bind().execute(one.values(new))
