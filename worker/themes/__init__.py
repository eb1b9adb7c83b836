"""Groups stored statements into themes, names those, and keeps them up to date."""
