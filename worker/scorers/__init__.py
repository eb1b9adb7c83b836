"""Analyzers run in child processes, so that one which hangs, swells or dies harms nothing else."""
