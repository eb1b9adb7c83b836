"""The app for `celery -A reviewmill.worker.app worker`, set up by `REVIEWMILL_*` and `reviewmill.toml`."""

import os

from reviewmill.settings import load_settings
from reviewmill.worker.queue.service import Service
from reviewmill.worker.score.pool import ScoringPool

_flags = {"broker": url} if (url := os.environ.get("CELERY_BROKER_URL")) else {}  # Celery's own --broker.
_settings = load_settings(**_flags)

app = Service(_settings, ScoringPool(_settings)).app
