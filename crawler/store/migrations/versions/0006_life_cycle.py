"""Give findings one life cycle: observations, and rows that say why a finding opened and closed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
import orjson
import sqlalchemy as sa
import zstandard
from alembic import op
from more_itertools import chunked

from crawler.store.migrations import sql
from crawler.store.migrations.v2_audits import Finding, digest, split
from crawler.store.migrations.v2_findings import Life, Page, fault_of, site_lives
from crawler.store.migrations.v2_pages import (
    Audit,
    Row,
    State,
    cause,
    digest_id,
    old_id,
    read_markup,
    text_id,
)

revision = "0006"
down_revision = "0005"

_VIEWS = ("mart_findings", "mart_pages", "mart_audit_history")
_RENAMED = ("findings", "audits")  # new tables take these names
_OLD = ["pages", "page_history", "shared_audits", "site_findings", "muted_findings", "sightings"]
_OLD += [f"old_{name}" for name in _RENAMED]
_NEW = ("observations", "markups", "finding_texts", "findings", "audits", "run_pages")
_KEPT = ("ingest_runs", "frontier", "sitemap_log", "key_values", "mappings")
_DEAD_VALUES = ("site/checked", "audit/begun")
_TOTALS = ("pages", "errors", "warnings", "infos", "new", "fixed", "not_rechecked", "eligibility")
_EXPORT = "sf"  # as a run's source
_NARROWING = {"start_urls", "sitemaps", "traverse", "target", "exclude", "max_pages"}
# How a crawl's notices said that it fell short, which it recorded nowhere else.
_FELL_SHORT = ("Discovery was incomplete", "Stopped at max_", "The sitemap ", "robots.txt could ")
# The site rules of version 0.2, each in its first revision.
_SHOP_RULES = {"merchant": "shipping-absent shipping-unseen returns-absent returns-unseen"}
_SITE_RULES = {
    "canonical": "dead noindex redirected other-host",
    "conflict": "id-name id-type site-owner gtin reference",
    "template": "missing-type",
    "link": "broken",
    "redirect": "chain loop",
    "robots": "page image",
    "sitemap": "gone noindex redirects sign-in",
}
_IMAGE_RULES = {"image": "gone format small"}
_FEED_RULES = {
    "feed": "price sale-price regular-price price-ratio currency availability condition gtin "
    "price-not-shown no-offer no-match dead-link not-read not-served unreadable missing invalid "
    "repeated-id"
}

Tables = dict[str, sa.Table]


def upgrade() -> None:
    _detach_views()
    for name in _RENAMED:
        op.rename_table(name, f"old_{name}")
        if sql.is_postgres():
            op.execute(f"ALTER INDEX IF EXISTS {name}_pkey RENAME TO old_{name}_pkey")
    _make_tables()
    tables = {name: sql.reflected(name) for name in (*_OLD, *_NEW, *_KEPT)}
    for row in sql.select(sa.select(tables["ingest_runs"].c.project).distinct()):
        _Project(tables, row["project"]).convert()
    for name in ("sitemap_log", "frontier"):
        _keep_only_links(tables[name])
    for name in _OLD:
        op.drop_table(name)


def _detach_views() -> None:
    """Make the views read no table. They keep their columns, grants and dependants."""
    connection = op.get_bind()
    for name in _VIEWS:
        if sql.is_postgres():
            query = sa.text(
                "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
                "WHERE attrelid = to_regclass(:view) AND attnum > 0 ORDER BY attnum"
            )
            if columns := connection.execute(query, {"view": f"marts.{name}"}).all():
                nulls = ", ".join(f'CAST(NULL AS {kind}) AS "{column}"' for column, kind in columns)
                op.execute(f"CREATE OR REPLACE VIEW marts.{name} AS SELECT {nulls}")
        elif columns := connection.execute(sa.text(f"PRAGMA table_info({name})")).all():
            nulls = ", ".join(f'NULL AS "{column.name}"' for column in columns)
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE VIEW {name} AS SELECT {nulls}")


def _make_tables() -> None:
    sql.create(
        "run_pages",
        "task_id number",
        (sa.BigInteger, "task_id"),
        (sa.Integer, "number"),
        (sa.Text, "run_id"),
        (sa.BigInteger, "page"),
        (sa.Text, "status"),
        (sa.LargeBinary, "observation"),
    )
    op.create_index("run_pages_by_page", "run_pages", ["run_id", "page"])
    sql.create(
        "observations",
        "project page version",
        (sa.Text, "project"),
        (sa.BigInteger, "page"),
        (sa.Integer, "version since until?"),
        (sa.BigInteger, "digest"),
        (sa.Text, "run_id"),
        (sa.Integer, "run_number"),
        (sa.Text, "seen_at"),
        (sa.Integer, "seen_in"),
        (sa.Boolean, "replayed"),
        (sa.Text, "missed? url status note? page_url?"),
        (sa.Integer, "http_status?"),
        (sa.JSON, "redirects?"),
        (sa.Text, "canonical?"),
        (sa.Boolean, "indexable?"),
        (sa.Integer, "blocks?"),
        (sa.Boolean, "linked"),
        (sa.Text, "fetch_profile ruleset?"),
        (sa.Boolean, "accepted"),
        (sa.Text, "template"),
        (sa.JSON, "eligibility?"),
        (sa.BigInteger, "markup?"),
        (sa.LargeBinary, "own_audit? links?"),
        (sa.Text, "places?"),
    )
    sql.create(
        "markups",
        "project id",
        (sa.Text, "project"),
        (sa.BigInteger, "id"),
        (sa.LargeBinary, "packed"),
        (sa.JSON, "types shape? place_of"),
    )
    sql.create(
        "finding_texts",
        "project id",
        (sa.Text, "project"),
        (sa.BigInteger, "id"),
        (sa.Text, "rule subject code severity path message fix node"),
        (sa.Text, "feature? type? value? emitter?"),
    )
    sql.create(
        "findings",
        "project page number",
        (sa.Text, "project"),
        (sa.BigInteger, "page"),
        (sa.Integer, "number"),
        (sa.BigInteger, "text"),
        (sa.Text, "origin first_seen_run"),
        (sa.Integer, "opened_in"),
        (sa.Text, "opened_as"),
        (sa.Integer, "closed_in?"),
        (sa.Text, "closed_as?"),
        (sa.Integer, "settled_in?"),
        (sa.Boolean, "muted"),
        (sa.Text, "url? incident?"),
        (sa.BigInteger, "baseline_page?"),
        (sa.Integer, "baseline_version?"),
        sqlite_with_rowid=False,
    )
    of_regressions = ["project", "page", "closed_in", "muted", "origin", "incident"]
    op.create_index(
        "regressions_by_page", "findings", of_regressions, **_only("incident IS NOT NULL")
    )
    op.create_index(
        "latest_observations",
        "observations",
        ["project", "page"],
        unique=True,
        **_only("until IS NULL"),
    )
    sql.create(
        "audits",
        "project number",
        (sa.Text, "project"),
        (sa.Integer, "number"),
        (sa.Text, "run_id audited_at kind"),
        (sa.Integer, "previous"),
        (sa.Text, "scope?"),
        (sa.Boolean, "widened"),
        (sa.Integer, "pages_seen"),
        (sa.JSON, "site_rules"),
        (sa.Text, "site_inputs?"),
        (sa.Integer, "pages? errors? warnings? infos? new? fixed? not_rechecked?"),
        (sa.JSON, "eligibility?"),
    )


def _only(condition: str) -> dict[str, Any]:
    """Return the option that makes an index partial."""
    return {f"{op.get_bind().dialect.name}_where": sa.text(condition)}


class _Project:
    def __init__(self, tables: Tables, project: str) -> None:
        self._tables, self._project = tables, project
        self._runs = {run["run_id"]: run for run in self._ours("ingest_runs")}
        values = tables["key_values"].c.name
        wanted = values.startswith("mail/") | (values == "product_feed/read_by")
        self._values = {row["name"]: row["value"] for row in self._ours("key_values", wanted)}
        self._mailed = {
            name.removeprefix("mail/audit/"): set(digests)
            for name, digests in self._values.items()
            if name.startswith("mail/audit/")
        }
        self._told = {to: Counter[str]() for to in self._mailed}  # each incident's pages
        self._old_audits = sorted(self._ours("old_audits"), key=lambda audit: audit["number"])
        self._audits = self._converted_audits()
        self._run_of = {number: audit["run_id"] for number, audit in self._audits.items()}
        crawls = (number for number, audit in self._audits.items() if audit["kind"] == "crawl")
        self._last_crawl = max(crawls, default=0)
        self._same_rules = {
            audit["number"]
            for before, audit in zip(self._old_audits, self._old_audits[1:], strict=False)
            if before["fingerprint"] == audit["fingerprint"] and not audit["is_first"]
        }
        anywhere = tables["muted_findings"].c.url_key == b""
        self._muted = {row["finding"] for row in self._ours("muted_findings", anywhere)}
        self._moved_to = self._moves()
        self._faults_since: dict[tuple[str, str, str], int] = {}  # the audit that first had each
        # Version 0.1 counted no rich results.
        self._uncounted: dict[int, defaultdict[str, Counter[str]]] = {
            number: defaultdict(Counter)
            for number, audit in self._audits.items()
            if audit["pages"] is not None and audit["eligibility"] is None
        }

    def convert(self) -> None:
        if self._last_crawl > 1:
            self._learn_faults()
        for keys in self._page_keys():
            self._convert_pages(keys)
        for number, counts in self._uncounted.items():
            self._audits[number]["eligibility"] = {name: dict(counts[name]) for name in counts}
        self._insert("audits", self._audits.values())
        self._convert_whole_site()
        self._convert_unpublished()
        self._convert_mail()

    def _ours(self, name: str, *conditions: sa.ColumnElement[bool]) -> list[Row]:
        table = self._tables[name]
        return sql.select(sa.select(table).where(table.c.project == self._project, *conditions))

    def _insert(self, name: str, rows: Iterable[Row]) -> None:
        sql.insert(self._tables[name], (row | {"project": self._project} for row in rows))

    # Audits.

    def _converted_audits(self) -> dict[int, Row]:
        audits: dict[int, Row] = {}
        sources: set[str] = set()
        crawl = None
        for old in self._old_audits:
            run = self._runs[old["run_id"]]
            kind = _kind(run, crawl, replayed=old["replayed"])
            crawl = run if kind == "crawl" else crawl
            audit = {name: old[name] for name in ("number", "run_id", "audited_at", *_TOTALS)}
            audits[old["number"]] = audit | {
                "kind": kind,
                "previous": 0 if old["is_first"] else old["against"],
                "scope": "*" if kind in ("crawl", "export") and _was_complete(run) else None,
                "widened": kind == "replay" or (kind != "recheck" and run["source"] not in sources),
                "pages_seen": _pages_seen(run),
                "site_rules": self._site_rules(old, sources | {run["source"]}),
                "site_inputs": None,
            }
            sources.add(run["source"])
        return audits

    def _site_rules(self, audit: Row, sources: set[str]) -> dict[str, int]:
        groups = dict(_SHOP_RULES)
        if audit["fingerprint"]:  # version 0.1 recorded none, and had no other site check
            mappings = self._tables["mappings"]
            images = sa.select(mappings.c.name).where(
                mappings.c.project == self._project, mappings.c.name == "images"
            )
            groups |= _SITE_RULES | (_IMAGE_RULES if sql.select(images.limit(1)) else {})
            if self._values.get("product_feed/read_by") and "merchant" in sources:
                groups |= _FEED_RULES
        return {f"{group}.{name}": 1 for group, names in groups.items() for name in names.split()}

    # Pages.

    def _page_keys(self) -> Iterator[list[bytes]]:
        """Yield the keys of the pages, and then of those that have only a history."""
        pages, history = self._tables["pages"].c, self._tables["page_history"].c
        current = sa.exists().where(
            pages.project == history.project, pages.url_key == history.url_key
        )
        for c, which in ((pages, sa.true()), (history, ~current)):
            keys = sa.select(c.url_key).where(c.project == self._project, which).distinct()
            for batch in sql.batches(keys, [c.url_key]):
                yield [row["url_key"] for row in batch]

    def _moves(self) -> set[tuple[str, int]]:
        """Return each address that an audited page began to redirect to, with that audit."""
        pages, history = self._tables["pages"].c, self._tables["page_history"].c
        query = sa.select(pages.note, pages.since).where(
            pages.project == self._project,
            pages.standing == "redirected",
            history.project == pages.project,
            history.url_key == pages.url_key,
            history.until == pages.since,
            history.audit.is_not(None),
        )
        return {(row["note"], row["since"]) for row in sql.select(query)}

    def _learn_faults(self) -> None:
        """Note which errors the pages have had, and since when. A known one is no regression."""
        shared = self._tables["shared_audits"].c
        for c in (self._tables["page_history"].c, self._tables["pages"].c):
            firsts = sa.select(c.audit, sa.func.min(c.since).label("since"))
            firsts = firsts.where(c.project == self._project, c.audit.is_not(None))
            for batch in chunked(sql.select(firsts.group_by(c.audit)), sql.BATCH):
                since = {row["audit"]: row["since"] for row in batch}
                for row in self._ours("shared_audits", shared.id.in_(since)):
                    errors = (
                        f for f in read_markup(row["packed"]).findings if f.severity == "error"
                    )
                    for fault in map(fault_of, errors):
                        first = since[row["id"]]
                        self._faults_since[fault] = min(first, self._faults_since.get(fault, first))

    def _count_features(self, states: list[State]) -> None:
        for number, counts in self._uncounted.items():
            then = next((state for state in reversed(states) if state.since <= number), None)
            for name, eligible in ((then and then.eligibility) or {}).items():
                counts[name].update(pages=1, eligible=int(eligible))

    def _first_opening(self, state: State) -> str:
        if (state.facts["url"], state.since) in self._moved_to:
            return "continued"
        audit = self._audits.get(state.since)
        return "new" if audit and audit["previous"] else "initial"

    def _convert_pages(self, keys: list[bytes]) -> None:
        muted = self._tables["muted_findings"].c
        muted_here = {
            (row["url_key"], row["finding"])
            for row in self._ours("muted_findings", muted.url_key.in_(keys))
        }
        of_site_checks = self._site_findings(self._tables["site_findings"].c.url_key.in_(keys))
        observations: list[Row] = []
        findings: list[Row] = []
        markups: dict[int, Row] = {}
        texts: set[Finding] = set()
        for key, rows in self._stored_states(keys).items():
            url, page = rows[-1]["url"], self._follow(rows)
            lives = page.lives + self._site_lives(page, [life for life, _ in of_site_checks[key]])
            for life in lives:
                id_ = old_id(life.finding)
                life.muted = id_ in self._muted or (key, id_) in muted_here
            page.name_incidents(partial(self._is_due, url))
            self._count_features(page.states)
            self._note_told(url, page.lives)
            observations += _observation_rows(page.states)
            markups |= {s.markup.row["id"]: s.markup.row for s in page.states if s.markup}
            findings += _finding_rows(digest_id(url), lives)
            texts.update(life.finding for life in lives)
        self._insert("observations", observations)
        self._insert("markups", markups.values())
        self._insert("finding_texts", map(_text_row, texts))
        self._insert("findings", findings)

    def _stored_states(self, keys: list[bytes]) -> dict[bytes, list[Row]]:
        """Return each page's rows with their shared audits, oldest first."""
        shared, rows = self._tables["shared_audits"], defaultdict(list)
        for table in (self._tables["page_history"], self._tables["pages"]):
            joined = (shared.c.project == table.c.project) & (shared.c.id == table.c.audit)
            query = (
                sa.select(table, shared.c.packed, shared.c.findings)
                .outerjoin_from(table, shared, joined)
                .where(table.c.project == self._project, table.c.url_key.in_(keys))
            )
            for row in sorted(sql.select(query), key=lambda row: row["since"]):
                rows[row["url_key"]].append(row)
        return rows

    def _follow(self, rows: list[Row]) -> Page:
        page = Page(self._run_of, self._first_opening)
        for row, following in zip(rows, [*rows[1:], None], strict=True):
            audit = Audit.read(row["own_audit"], row["packed"]) if row["packed"] else None
            # Of the state before its last audit, version 0.1 kept only the findings.
            fetched = row["run_number"] > 0 and self._fetched(row)
            state = State.read(row, audit, fetched=fetched)
            state.stored, state.since = row, row["since"]
            page.follow(state)
            if "until" in row and (following is None or following["since"] > row["until"]):
                page.follow(state.forgotten(row["until"]))
        return page

    def _fetched(self, row: Row) -> bool:
        run = self._runs.get(row["run_id"])
        return run is not None and run["source"] != _EXPORT

    def _site_findings(self, which: sa.ColumnElement[bool]) -> dict[bytes, list[tuple[Life, str]]]:
        """Return what the site checks found, each with its URL, by its page's key."""
        c, texts = self._tables["site_findings"].c, self._tables["old_findings"].c
        query = sa.select(*c, *texts[*Finding._fields]).where(
            c.project == self._project, which, texts.project == c.project, texts.id == c.finding
        )
        found = defaultdict(list)
        for row in sql.select(query.order_by(c.since, c.finding)):
            finding = Finding._make(row[name] for name in Finding._fields)
            life = Life(finding, "site", row["since"], "initial", row["first_seen_run"])
            life.closed_in = row["until"]
            found[row["url_key"]].append((life, row["url"]))
        return found

    def _site_lives(self, page: Page, found: list[Life]) -> list[Life]:
        """Return the site checks' findings. Those that copied a regression give it its age."""
        ages = {cause(life.finding): life.first_seen_run for life in found if not life.closed_in}
        for life in page.lives:
            if life.origin == "loss" and life.is_open:
                life.first_seen_run = ages.get(cause(life.finding), life.first_seen_run)
        others = [life for life in found if not life.finding.rule.startswith("regression.")]
        return list(site_lives(others, page.states, self._same_rules))

    def _convert_whole_site(self) -> None:
        """Convert the findings of no page, and those of an address that no run has asked for."""
        c = self._tables["site_findings"].c
        of_no_page = (
            ~sa.exists().where(page.project == c.project, page.url_key == c.url_key)
            for page in (self._tables["pages"].c, self._tables["page_history"].c)
        )
        lives: list[Life] = []
        urls: list[str] = []
        for found in self._site_findings(sa.and_(*of_no_page)).values():
            lives += site_lives([life for life, _ in found], (), self._same_rules)
            urls += [url for _, url in found]
        for life in lives:
            life.muted = old_id(life.finding) in self._muted
        self._insert("finding_texts", (_text_row(life.finding) for life in lives))
        rows = zip(_finding_rows(0, lives), urls, strict=True)
        self._insert("findings", (row | {"url": url} for row, url in rows))

    def _convert_unpublished(self) -> None:
        """Convert what each run saw that waits for approval, or could not finish."""
        c, task = self._tables["sightings"].c, self._tables["frontier"].c
        run = self._tables["ingest_runs"].c
        kind = sa.select(task.kind).where(task.id == c.task_id).scalar_subquery().label("kind")
        ours = c.run_id.in_(sa.select(run.run_id).where(run.project == self._project))
        for batch in sql.batches(sa.select(*c, kind).where(ours), [c.task_id, c.number]):
            sql.insert(self._tables["run_pages"], map(self._run_page, batch))

    def _run_page(self, row: Row) -> Row:
        audit = Audit.read(*split(row["audit"])) if row["audit"] else None
        seen = State.read(row, audit, fetched=self._fetched(row)).observation()
        seen |= {"crawl": row["crawl"], "extracts": _extracts(row["extracts"])}
        if row["kind"] == "orphan" and row["indexable"] is None:  # it is no sign-in form
            seen["linked"] = False
        return {name: row[name] for name in ("task_id", "number", "run_id")} | {
            "page": digest_id(row["url"]),
            "status": row["standing"],
            "observation": msgspec.msgpack.encode(seen),
        }

    # What was mailed.

    def _is_due(self, url: str, error: Life) -> bool:
        """Return True if a new error came with the last crawl, or is yet to be mailed."""
        if error.baseline is None:  # its page was new too
            known = self._faults_since.get(fault_of(error.finding), 0) < error.opened_in
            if known or self._audits.get(error.opened_in, {}).get("widened"):
                return False
        if error.opened_in >= self._last_crawl:
            return True
        key = _mail_key(url, error.finding)
        return not error.muted and any(key not in mailed for mailed in self._mailed.values())

    def _note_told(self, url: str, lives: list[Life]) -> None:
        keys = defaultdict(set)
        for life in lives:
            if life.incident and life.is_open and not life.muted:
                keys[life.incident].add(_mail_key(url, life.finding))
        for to, mailed in self._mailed.items():
            self._told[to].update(incident for incident in keys if keys[incident] <= mailed)

    def _convert_mail(self) -> None:
        through = max(self._audits, default=0)
        values: Row = {"alerts/incidents": through} if through else {}
        for to, told in self._told.items():
            name = f"alerts/incidents/{to}"
            values[name] = {"through": through}
            rows = (
                {"name": name, "digest": digest(incident), "key": incident, "value": pages}
                for incident, pages in told.items()
            )
            self._insert("mappings", rows)
        values |= self._told_of_sources()
        table = self._tables["key_values"]
        mail = (name for name in self._values if name.startswith("mail/"))
        dead = [*_DEAD_VALUES, *(name for name in mail if not name.startswith("mail/request/"))]
        op.execute(table.delete().where(table.c.project == self._project, table.c.name.in_(dead)))
        self._insert("key_values", ({"name": name, "value": v} for name, v in values.items()))

    def _told_of_sources(self) -> Row:
        """Return who knows of each source's present troubles. Those that are over are no news."""
        ended = sorted(
            (run for run in self._runs.values() if run["finished_at"]),
            key=lambda run: (run["ended_in"], run["finished_at"], run["number"]),
        )
        good = {run["source"]: run for run in ended if run["published"]}
        values: Row = {f"alerts/source/{source}": run["number"] for source, run in good.items()}
        for name, since in self._values.items():
            if name.startswith(("mail/failed/", "mail/refused/", "mail/stale/")):
                _, kind, source, to = name.split("/", 3)
                last = good.get(source, {"finished_at": "never", "number": 0})
                if since == last["finished_at"]:
                    new = {"through": last["number"], "troubles": {}}
                    values.setdefault(f"alerts/source/{source}/{to}", new)["troubles"][kind] = since
        return values


def _mail_key(url: str, finding: Finding) -> str:
    return digest(url, finding.code, finding.path).hex()


def _pages_seen(run: Row) -> int:
    return int(run["scraped"] + run["skipped"] + run["errors"])


def _kind(run: Row, last_crawl: Row | None, *, replayed: bool | None) -> str:
    if replayed or run["source"] == "audit":
        return "replay"
    if run["source"] == _EXPORT:
        return "export"
    whole_site = run["spider"] == "site" and _NARROWING.isdisjoint(run["arguments"])
    if whole_site or last_crawl is None or _pages_seen(run) >= _pages_seen(last_crawl):
        return "crawl"
    same_scope = all(run[name] == last_crawl[name] for name in ("source", "arguments"))
    return "crawl" if same_scope else "recheck"


def _extracts(stored: bytes | None) -> bytes | None:
    """Return a page's extracts, with the first release's one `record` put in a list."""
    if not stored or "record" not in (extracts := msgspec.json.decode(stored)):
        return stored
    extracts["records"] = [extracts.pop("record")]
    return msgspec.json.encode(extracts)


def _was_complete(run: Row) -> bool:
    return not any(notice.startswith(_FELL_SHORT) for notice in run["notices"])


def _observation_rows(states: Sequence[State]) -> Iterator[Row]:
    for state, following in zip(states, [*states[1:], None], strict=True):
        audit, stored = state.audit, state.stored
        yield state.facts | {
            "page": digest_id(state.facts["url"]),
            "version": state.version,
            "since": state.since,
            "until": following and following.since,
            "digest": state.version,  # it matches no new observation's, and no other version's
            "run_id": stored["run_id"],
            "run_number": stored["run_number"],
            "replayed": bool(stored["crawl"]),
            "accepted": state.accepted,
            "template": state.template,
            "eligibility": state.eligibility,
            "markup": audit and audit.markup.row["id"],
            "own_audit": audit and audit.own,
            "links": state.links,
            "places": audit.places if audit and not following else None,
        }


def _finding_rows(page: int, lives: Sequence[Life]) -> Iterator[Row]:
    kept = ("origin", "first_seen_run", "opened_in", "opened_as", "closed_in", "closed_as")
    for number, life in enumerate(lives, 1):
        yield {name: getattr(life, name) for name in (*kept, "settled_in", "muted", "incident")} | {
            "page": page,
            "number": number,
            "text": text_id(life.finding),
            "baseline_page": page if life.baseline else None,
            "baseline_version": life.baseline and life.baseline.version,
        }


def _text_row(finding: Finding) -> Row:
    return finding._asdict() | {"id": text_id(finding), "node": ""}


def _keep_only_links(table: sa.Table) -> None:
    """Empty what lets a crawl skip a page, so that the first crawl fetches every one."""
    key = list(table.primary_key)
    one = table.update().where(*(column == sa.bindparam(f"_{column.name}") for column in key))
    query = sa.select(*key, table.c.derived).where(table.c.derived.is_not(None))
    for batch in sql.batches(query, key):
        rows = [
            {f"_{column.name}": row[column.name] for column in key}
            | {"derived": _cached_page(row["derived"])}
            for row in batch
        ]
        op.get_bind().execute(one, rows)


def _cached_page(packed: bytes) -> bytes:
    line, _, blobs = zstandard.decompress(packed).partition(b"\n")
    links = orjson.loads(line)["links"]  # version 0.2 gives the length of its first blob
    lines = blobs[:links].decode() if isinstance(links, int) else "\n".join(links)
    return zstandard.compress(msgspec.msgpack.encode({"cache_key": "", "lines_of_links": lines}), 1)
