"""JSON Schemas of the configuration and of every JSON file that tiercrawl writes."""
