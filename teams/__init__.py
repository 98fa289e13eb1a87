"""Members, their tokens, and both ends of the calls to a team server."""
