"""Every use of a dependency's private names. Each has a test that fails on a rename."""
