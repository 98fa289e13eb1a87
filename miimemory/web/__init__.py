"""The web server: its settings, guards, API root and live updates."""
