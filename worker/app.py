"""The app for `celery -A reviewmill.worker.app worker`, set up by `REVIEWMILL_*` and `reviewmill.toml`."""

import os

from reviewmill.settings import load_settings
from reviewmill.worker.queue.service import Service

_flags = {"broker": url} if (url := os.environ.get("CELERY_BROKER_URL")) else {}  # Celery's own --broker.

app = Service(load_settings(**_flags)).app
