"""Keeping a store within a budget: policies, plans, and carrying them out."""
