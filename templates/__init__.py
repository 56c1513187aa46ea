"""Templates of what tiercrawl writes for people to read."""
