"""Blocking access to MPD: connection, queries, player snapshots, the managed queue and database updates."""
