"""Google's rich results: what each asks of a page, as data, and the engine that applies it."""
