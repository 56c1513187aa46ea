"""The part of a run that audits pages, extracts records and publishes the sheet."""
