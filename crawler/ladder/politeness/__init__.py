"""Where we may go, how fast, and under what name."""
