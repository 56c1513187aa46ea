"""`tiercrawl audit --sf`: a Screaming Frog export as the source of an audit."""
