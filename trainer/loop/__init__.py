"""The training loop, its saved state, and the search over its settings."""
