"""Memories in the search index: putting them there, and ranking what it finds."""
