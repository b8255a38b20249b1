"""Settings, start-up and shutdown, and child processes."""
