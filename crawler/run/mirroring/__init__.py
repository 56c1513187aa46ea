"""The part of a run that mirrors a roster or a feed into a snapshot."""
