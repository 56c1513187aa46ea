"""The lifecycle that every spider shares, from the lock to the last report."""
