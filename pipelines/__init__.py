"""Item pipelines. The settings give their order."""
