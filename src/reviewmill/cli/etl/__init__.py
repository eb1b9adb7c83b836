"""The commands that load, score and look after reviews."""
