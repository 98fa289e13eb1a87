"""Whole stores in and out: import, export, the vault, backups, and the Rust tool's database.

A module in `formats` reads a source as `items`. An import either restores them (`restoring`) or
merges them (`merging`), by way of `placing`, `relinking`, `deduplicate` and `versions`.
"""
