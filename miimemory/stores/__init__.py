"""Picking the store that a command means, and opening it."""
