"""Putting the MCP server, the hooks and a skill into each client's config, and taking them out."""
