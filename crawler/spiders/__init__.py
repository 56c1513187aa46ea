"""What to fetch, what to follow, and how to judge the run."""
