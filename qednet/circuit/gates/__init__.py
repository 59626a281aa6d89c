"""Maps a net to threshold gates of bounded fan-in and weight. docs/internals/mapping.md explains how."""
