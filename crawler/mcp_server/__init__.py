"""`tiercrawl mcp`: the tools that an agent may call. Only `server` imports the SDK."""
