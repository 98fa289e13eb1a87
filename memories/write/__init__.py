"""The one path by which a memory changes, and the rules on who may change what."""
