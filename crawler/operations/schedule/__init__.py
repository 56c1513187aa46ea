"""Running what `schedules` lists, here or on Scrapyd nodes."""
