"""Maps a file's own columns and values to our fields."""
