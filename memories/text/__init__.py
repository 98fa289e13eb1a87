"""Reading and writing text: JSON values, times, frontmatter, files and credentials."""
