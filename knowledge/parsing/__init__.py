"""What one file holds: its symbols, imports, sections and signs of risk."""
