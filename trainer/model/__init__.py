"""The networks: a backbone, its heads, and their way to a checkpoint."""
