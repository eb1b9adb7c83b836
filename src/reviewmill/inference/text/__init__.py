"""Text to sentences, tokens and windows, and tags back to spans."""
