"""What a finished run tells: its model card and its page."""
