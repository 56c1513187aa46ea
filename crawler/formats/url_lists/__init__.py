"""Lists of URLs as people type, paste and save them."""
