"""The built-in analyzers, one module each, and their bundled checkpoints."""
