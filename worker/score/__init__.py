"""Scores batches. Analyzers run in child processes, so one that hangs or dies harms nothing else."""
