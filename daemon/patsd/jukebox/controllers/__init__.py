"""One controller per concern. Command handlers call these; each receives only the collaborators that it uses."""
