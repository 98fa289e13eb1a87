"""What a valid memory is, and when it has expired or gone stale."""
