"""Pure: from a response's bytes to its structured data."""
