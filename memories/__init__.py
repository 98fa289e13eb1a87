"""Memories, their tags, expirations and history, and the operations on them."""
