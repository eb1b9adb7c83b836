"""Views that answer the everyday questions."""

from reviewmill.worker.store.dialects import Dialect


def summary_views(dialect: Dialect) -> dict[str, str]:
    """Each view's query by its name, in the order of their creation."""
    return {}
