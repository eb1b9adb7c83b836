"""Dumps on other machines, through fsspec: `stores` has buckets and SFTP, and `web` has HTTP."""

import logging
from importlib import import_module

from reviewmill.dumps.remote.objects import BACK_ENDS, Listing, RemoteObject
from reviewmill.dumps.urls import Url
from reviewmill.errors import ReviewmillError, needing_extra

__all__ = ["Listing", "RemoteObject", "listing_at"]

# Their logs quote URLs, and with no handler they would go to stderr.
for _library in ("adlfs", "aiohttp", "asyncio", "asyncssh", "azure", "fsspec", "gcsfs", "google", "s3fs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def listing_at(location: str) -> Listing:
    """What a URL, a prefix or a glob stands for. Nothing is fetched yet."""
    url = Url.parse(location)
    if not (back_end := BACK_ENDS.get(url.scheme)):
        raise ReviewmillError(
            f"A dump's URL cannot begin with {url.scheme}://. Use one of {', '.join(BACK_ENDS)} or, for a "
            "database, --from-sql URL --select SQL."
        )

    with needing_extra(back_end.extra, f"Reading from {url.scheme}://"):
        import_module(back_end.library)
        reader = import_module(f"{__name__}.{'web' if back_end.extra == 'http' else 'stores'}")
    listing: Listing = reader.listing_at(url, back_end)
    return listing
