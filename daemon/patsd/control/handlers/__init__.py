"""One class per module of verbs. `handle_<verb>` converts the command into a controller call and builds the result."""
