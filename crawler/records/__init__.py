"""From a page to a typed record: the field language, concepts and hashes."""
