"""What the management commands of every app share."""
