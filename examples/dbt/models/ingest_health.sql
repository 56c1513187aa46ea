-- Projects share one database, and each may have a source of the same name.
select
    project || '/' || source_id as source_key,
    project,
    source_id,
    cast(last_run_at as timestamptz) as last_run_at,
    last_status
from {{ source('tiercrawl', 'mart_ingest_health') }}
