"""Full-text search and sorted browsing."""
