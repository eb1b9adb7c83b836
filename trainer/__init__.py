"""Training and measuring the models behind the built-in analyzers."""
