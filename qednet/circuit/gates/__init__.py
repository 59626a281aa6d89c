"""Maps a net to threshold gates of bounded fan-in and weight. docs/reference/gates.md explains the method."""
