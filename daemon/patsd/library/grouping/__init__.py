"""Groups songs by album, artist, title, version, work and content type."""
