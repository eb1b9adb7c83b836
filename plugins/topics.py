"""The `topics` analyzer: groups aspects under topics that the user names."""
