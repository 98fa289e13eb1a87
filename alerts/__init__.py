"""One-shot reminders for a session. Reading them clears them."""
