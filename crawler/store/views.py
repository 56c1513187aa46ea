"""The views that users query, written once for both databases. docs/outputs.md introduces them.

In `mart_pages`, null means unknown, as for what an export or version 0.1 did not record:

- `url`, `page_url`: the address, normalised and as the site serves it.
- `status`: `audited`, `rendered` (also compared with its rendering), `typed` (an export gave only
  its types), `folded`, `noindex`, `replaced` (by a holding page), `redirected`, `gone`,
  `orphaned` or `unseen`.
- `redirects`: the addresses that a redirect leads through.
- `indexable`: false if a tag or header says `noindex`.
- `template`: its URL pattern, followed by its types where the address names no section.
- `types`, `eligibility`, `shape`: its top-level types, whether it is eligible for each feature that
  it aims at, and each node's path, type and properties. A page with an open regression still counts
  for the features that it had. `eligibility` is null for a page that is not in the audit.
- `note`: where it leads, or why it was never seen.
- `missed`: why the latest attempt failed, which leaves the other columns as they were.
- `seen_at`, `last_run`: when it was fetched, and the last run to see it or confirm it unchanged.
- `changed_in_audit`: the audit since which it has been as it is.
- `clicks`, `impressions`: from Search Console, with those of the URLs that lead to it.

In `mart_audit_history`, `audit` counts the runs that published pages, and `eligibility` has
`eligible` and `pages` for each feature. In `mart_records`, `loaded_at` is the last change.
"""

from sqlalchemy import Connection

# JSON may hold an escaped NUL from a site's text, which jsonb refuses.
_JSONB = r"""CAST(regexp_replace(CAST({} AS text),
    '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g') AS jsonb)"""
_TEXT = "t.rule, t.code, t.severity, t.feature, t.type, t.path, t.message, t.value, t.emitter"


def create_views(connection: Connection) -> None:
    """Create the views. PostgreSQL's are replaced in place, to keep grants and dependants."""
    postgres = connection.dialect.name == "postgresql"
    for name, query in _queries(postgres).items():
        if not postgres:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        create = "CREATE OR REPLACE VIEW marts." if postgres else "CREATE VIEW "
        connection.exec_driver_sql(f"{create}{name} AS {query}")


def _queries(postgres: bool) -> dict[str, str]:
    time = ("CAST({} AS timestamptz)" if postgres else "{}").format
    json = (_JSONB if postgres else "{}").format
    incomplete = "json_extract(notes, '$.incomplete')"
    if postgres:
        incomplete = f"{json('notes')} ->> 'incomplete'"
        number = "CAST(m.place_of ->> CAST(f.text AS text) AS integer)"
        place = f"{json('p.places')} -> {number} ->> '{{}}'".format
    else:
        number = """json_extract(m.place_of, '$."' || f.text || '"')"""
        place = f"json_extract(p.places, '$[' || {number} || '].{{}}')".format
    return {
        "mart_ingest_health": f"""
            SELECT source AS source_id, finished_at AS last_run_at,
                   CASE WHEN published AND COALESCE({incomplete}, '') = '' THEN 'ok' ELSE 'fail' END
                       AS last_status, project
            FROM (
                SELECT project, source, finished_at, published, notes, ROW_NUMBER() OVER (
                    PARTITION BY project, source
                    ORDER BY ended_in DESC, finished_at DESC, number DESC
                ) AS recency
                FROM ingest_runs WHERE finished_at IS NOT NULL
            ) AS finished
            WHERE recency = 1""",
        "mart_findings": f"""
            SELECT f.project, COALESCE(p.url, f.url) AS url,
                   COALESCE(p.page_url, p.url) AS page_url, {_TEXT}, t.fix, f.first_seen_run,
                   {place("syntax")} AS syntax, CAST({place("block")} AS integer) AS block,
                   CAST({place("line")} AS integer) AS line, {place("excerpt")} AS excerpt,
                   f.incident IS NOT NULL AS regression, f.incident
            FROM findings AS f
            JOIN finding_texts AS t ON t.project = f.project AND t.id = f.text
            LEFT JOIN observations AS p
                ON p.project = f.project AND p.page = f.page AND p.until IS NULL
            LEFT JOIN markups AS m ON m.project = p.project AND m.id = p.markup
            WHERE f.closed_in IS NULL AND NOT f.muted""",
        "mart_pages": f"""
            SELECT p.project, p.url, p.page_url, p.status, p.http_status,
                   {json("p.redirects")} AS redirects, p.canonical, p.indexable, p.template,
                   {json("m.types")} AS types, {json("p.eligibility")} AS eligibility,
                   {json("m.shape")} AS shape, p.note, p.missed, {time("p.seen_at")} AS seen_at,
                   p.run_id AS last_run, p.since AS changed_in_audit, t.clicks, t.impressions
            FROM observations AS p
            LEFT JOIN markups AS m ON m.project = p.project AND m.id = p.markup
            LEFT JOIN (
                SELECT project, page, CAST(SUM(clicks) AS bigint) AS clicks,
                       CAST(SUM(impressions) AS bigint) AS impressions
                FROM traffic GROUP BY project, page
            ) AS t ON t.project = p.project AND t.page = p.page
            WHERE p.until IS NULL AND p.status NOT IN ('consulted', 'forgotten')""",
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
