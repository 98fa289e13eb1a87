"""The search engine. It knows documents and passages, not memories."""
