"""Questions asked of the stored results, and the report. Everything here takes a read-only connection."""
