"""Results as the JSON that the CLI, the MCP server and the API give, cut to fit the reader."""
