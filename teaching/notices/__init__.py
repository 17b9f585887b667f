"""Which mail goes to whom: at once for a decision or a new key, as a digest for what waits or is coming."""
