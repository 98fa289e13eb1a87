"""Keeping a folder of Markdown files and the store in step."""
