"""The agent's side: the MCP server and its tools."""
