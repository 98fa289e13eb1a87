"""What is derived from a repository or a folder of notes, on the machine that has the files."""
