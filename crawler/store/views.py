"""The views that users query, written once for both databases. docs/outputs.md introduces them.

In `mart_pages`, null means unknown, as for what an export or version 0.1 did not record:

- `url`, `page_url`: the address, normalised and as the site serves it.
- `status`: `audited`, `rendered` (also compared with its rendering), `typed` (an export gave only
  its types), `folded`, `noindex`, `redirected`, `gone`, `orphaned` or `unseen`.
- `redirects`: the addresses that a redirect leads through.
- `indexable`: false if a tag or header says `noindex`.
- `template`: its URL pattern, followed by its types where the address names no section.
- `types`, `eligibility`, `shape`: its top-level types, whether it is eligible for each feature that
  it aims at, and each node's path, type and properties.
- `note`: where it leads, or why it was never seen.
- `missed`: why the latest attempt failed, which leaves the other columns as they were.
- `seen_at`, `last_run`: when it was fetched, and the last run to see it or confirm it unchanged.
- `changed_in_audit`: the audit since which it has been as it is.

In `mart_audit_history`, `audit` counts the runs that published pages, and `eligibility` has
`eligible` and `pages` for each feature. In `mart_records`, `loaded_at` is the last change.
"""

from sqlalchemy import Connection

# JSON may hold an escaped NUL from a site's text, which jsonb refuses.
_JSONB = r"""CAST(regexp_replace(CAST({} AS text),
    '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g') AS jsonb)"""
_FINDING = "f.rule, f.code, f.severity, f.feature, f.type, f.path, f.message, f.value, f.emitter"


def create_views(connection: Connection) -> None:
    """On PostgreSQL a view is replaced in place, so that its grants and dependants stay."""
    postgres = connection.dialect.name == "postgresql"
    for name, query in _queries(postgres).items():
        if not postgres:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        create = "CREATE OR REPLACE VIEW marts." if postgres else "CREATE VIEW "
        connection.exec_driver_sql(f"{create}{name} AS {query}")


def _queries(postgres: bool) -> dict[str, str]:
    time = ("CAST({} AS timestamptz)" if postgres else "{}").format
    json = (_JSONB if postgres else "{}").format
    each = "json_each_text(a.findings) WITH ORDINALITY" if postgres else "json_each(a.findings)"
    # A page's own audit ends with its places, and then with which of them each finding has.
    if postgres:
        own = json("convert_from(p.own_audit, 'UTF8')")
        which = f"CAST({own} -> 4 ->> CAST(found.ordinality - 1 AS integer) AS integer)"
        place = f"{own} -> 3 -> {which} ->> {{}}".format
    else:
        own = "CAST(p.own_audit AS text)"
        which = f"json_extract({own}, '$[4][' || found.rowid || ']')"
        place = f"json_extract({own}, '$[3][' || {which} || '][{{}}]')".format
    unmuted = """NOT EXISTS (
        SELECT 1 FROM muted_findings AS m
        WHERE m.project = f.project AND m.finding = f.id AND m.url_key IN ({}, {}.url_key)
    )""".format
    anywhere = "CAST('' AS bytea)" if postgres else "x''"
    return {
        "mart_ingest_health": """
            SELECT source AS source_id, finished_at AS last_run_at,
                   CASE WHEN published THEN 'ok' ELSE 'fail' END AS last_status, project
            FROM (
                SELECT project, source, finished_at, published, ROW_NUMBER() OVER (
                    PARTITION BY project, source
                    ORDER BY ended_in DESC, finished_at DESC, number DESC
                ) AS recency
                FROM ingest_runs WHERE finished_at IS NOT NULL
            ) AS finished
            WHERE recency = 1""",
        # SQLite keeps the order of a CROSS JOIN. Left to itself, it scans the pages for each audit.
        "mart_findings": f"""
            SELECT p.project, p.url, COALESCE(p.page_url, p.url) AS page_url,
                   {_FINDING}, f.fix, found.value AS first_seen_run,
                   {place(0)} AS syntax, CAST({place(1)} AS integer) AS block,
                   CAST({place(2)} AS integer) AS line, {place(3)} AS excerpt
            FROM pages AS p CROSS JOIN shared_audits AS a
            CROSS JOIN {each} AS found CROSS JOIN findings AS f
            WHERE a.project = p.project AND a.id = p.audit
              AND f.project = p.project AND f.id = found.key AND {unmuted(anywhere, "p")}
            UNION ALL
            SELECT s.project, s.url, COALESCE(p.page_url, p.url),
                   {_FINDING}, f.fix, s.first_seen_run, NULL, NULL, NULL, NULL
            FROM site_findings AS s
            JOIN findings AS f ON f.project = s.project AND f.id = s.finding
            LEFT JOIN pages AS p ON p.project = s.project AND p.url_key = s.url_key
            WHERE s.until IS NULL AND {unmuted(anywhere, "s")}""",
        "mart_pages": f"""
            SELECT p.project, p.url, p.page_url, p.standing AS status, p.http_status,
                   {json("p.redirects")} AS redirects, p.canonical, p.indexable, p.template,
                   {json("a.types")} AS types, {json("a.eligibility")} AS eligibility,
                   {json("a.shape")} AS shape, p.note, p.missed, {time("p.seen_at")} AS seen_at,
                   p.run_id AS last_run, p.since AS changed_in_audit
            FROM pages AS p
            LEFT JOIN shared_audits AS a ON a.project = p.project AND a.id = p.audit
            WHERE p.standing <> 'consulted'""",
        "mart_audit_history": f"""
            SELECT a.project, a.number AS audit, a.run_id, r.source,
                   {time("a.audited_at")} AS audited_at, a.pages, a.errors, a.warnings, a.infos,
                   a.new, a.fixed, a.not_rechecked, {json("a.eligibility")} AS eligibility
            FROM audits AS a JOIN ingest_runs AS r ON r.run_id = a.run_id
            WHERE a.pages IS NOT NULL""",
        "mart_records": f"""
            SELECT project, concept, url, {json("fields")} AS fields, is_active,
                   {time("loaded_at")} AS loaded_at, {time("seen_at")} AS last_seen_at, key
            FROM records""",
        "mart_record_changes": f"""
            SELECT project, concept, url, key, event, {time("at")} AS changed_at, run_id,
                   {json("changed")} AS changed, {json("fields")} AS fields
            FROM record_changes""",
    }
