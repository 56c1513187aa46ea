version: 2
models:
  - name: ingest_health
    description: The last finished run of each source.
    columns:
      - name: source_key
        data_tests: [unique, not_null]
      - name: last_run_at
        data_tests: [not_null]
      - name: last_status
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [ok, fail]
