"""A project's configuration: its model, and loading it."""
