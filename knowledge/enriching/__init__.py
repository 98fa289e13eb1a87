"""`project enrich`: an LLM's descriptions of a project, as candidates for review."""
