version: 2
sources:
  - name: tiercrawl
    schema: marts
    tables:
      - name: mart_ingest_health
      - name: mart_findings
      - name: mart_pages
      - name: mart_audit_history
      - name: mart_records
      - name: mart_record_changes
