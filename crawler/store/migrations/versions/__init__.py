"""One file a revision, named `NNNN_what.py`. A released one never changes."""
