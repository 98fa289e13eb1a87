"""Who is calling, from which workspace and session, and the store that they call."""
