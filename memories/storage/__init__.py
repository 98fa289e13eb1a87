"""Reading memories from their rows, and hashing their versions."""
