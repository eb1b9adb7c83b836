"""The Redis side. A message only says that a batch is waiting, so a lost or repeated one is harmless."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis import AuthenticationError, RedisError

from reviewmill.errors import ReviewmillError

QUEUE = "reviewmill"
TASK = "reviewmill.score"
SOCKET_SECONDS = 5


class BrokerError(ReviewmillError):
    pass


class Broker:
    def __init__(self, url: str) -> None:
        self.name = _safe_name(url)
        self.app = Celery("reviewmill", set_as_current=False)
        self.app.conf.update(
            broker_url=url,
            # Unlike `broker_url`, these do not yield to another project's CELERY_BROKER_URL.
            broker_read_url=url,
            broker_write_url=url,
            broker_transport_options={
                "socket_timeout": SOCKET_SECONDS,
                "socket_connect_timeout": SOCKET_SECONDS,
                "socket_keepalive": True,
                "max_retries": 0,
                # SQL knows what is unfinished. If on, losing Redis crashes a worker that holds messages.
                "ack_emulation": False,
            },
            task_default_queue=QUEUE,
            task_serializer="json",
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
        )

    def check_password(self) -> None:
        """An outage is waited out, but no wait will mend a wrong password."""
        try:
            with self.app.connection_for_write() as connection:
                connection.connect()
        except (KombuError, RedisError, OSError) as error:
            if isinstance(error.__cause__ or error, AuthenticationError):
                raise ReviewmillError(
                    f"Redis at {self.name} wants another password. Give --broker redis://:PASSWORD@HOST:6379/0."
                ) from None

    def publish(self, batch_ids: Iterable[int]) -> None:
        try:
            with self.app.connection_for_write() as connection:
                producer = self.app.amqp.Producer(connection)
                for batch_id in batch_ids:
                    self.app.send_task(TASK, args=[batch_id], producer=producer, ignore_result=True)
        except (KombuError, RedisError, OSError) as error:
            raise BrokerError(
                f"Redis at {self.name} is not available: {str(error).rstrip('.')}. "
                "Check that it is running and that --broker is right."
            ) from None


def _safe_name(url: str) -> str:
    """Where the broker is, with no password."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "redis+socket":
            return parts.path
        if parts.scheme in ("redis", "rediss") and parts.hostname and "@" not in parts.path + parts.fragment:
            return f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}{parts.path}"
    except ValueError:
        pass
    raise ReviewmillError(
        "--broker is not a Redis URL. Give redis://HOST:6379/0, or redis://:PASSWORD@HOST:6379/0 with the "
        "password percent-encoded."
    )
