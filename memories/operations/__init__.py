"""A module for each thing that a user does. Every door calls these."""
