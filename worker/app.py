"""The app for `celery -A reviewmill.worker.app worker`, set up by `REVIEWMILL_*` and `reviewmill.toml`."""

from reviewmill.settings import load_settings
from reviewmill.worker.queue.service import Service

app = Service(load_settings()).app
app.conf.update(broker_read_url=None, broker_write_url=None)  # Here, Celery's own --broker may win.
