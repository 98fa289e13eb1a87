"""Whole stores in and out: import, export, and adoption of the Rust tool's database."""
