"""The database that a project or a folder of notes is analysed into."""
