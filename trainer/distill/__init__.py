"""Training on a stronger checkpoint's labels."""
