"""File formats: the CSV song table, M3U playlists and CUE sheets."""
