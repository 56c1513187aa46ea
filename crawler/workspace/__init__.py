"""A project's folder: its configuration, paths and file formats."""
