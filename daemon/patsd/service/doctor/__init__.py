"""`patsd doctor`. Its checks are read-only, and its output contains no secrets."""
