"""Encoders in torch, for training and for a GPU. Scoring on a CPU imports nothing from here."""
