"""The Redis side. A message only says that a batch is waiting, so a lost or repeated one is harmless."""

import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery
from kombu.entity import Queue
from kombu.exceptions import KombuError
from redis import AuthenticationError, RedisError
from redis.exceptions import NoPermissionError, OutOfMemoryError

from reviewmill.errors import ReviewmillError
from reviewmill.worker.queue.address import Address, read_address

QUEUE = "reviewmill"
TASK = "reviewmill.score"


class BrokerError(ReviewmillError):
    pass


class BrokerOutageError(BrokerError):
    """Redis takes no messages now, but may later."""


class _App(Celery):  # type: ignore[misc]
    """Deaf to the CELERY_* and Django variables, which belong to other projects on the machine."""

    backend_cls = "disabled"

    def __init__(self, address: Address) -> None:
        self._url = address.url
        settings = {
            "broker_url": address.url,
            "broker_use_ssl": address.tls_options,
            "broker_transport_options": {
                **address.socket_options,
                "max_retries": 0,
                # SQL knows what is unfinished. If on, losing Redis crashes a worker that holds messages.
                "ack_emulation": False,
            },
            # With no bindings and no remote control, all that we use of Redis is one list.
            "task_queues": [Queue(QUEUE, no_declare=True)],  # type: ignore[no-untyped-call]
            "worker_enable_remote_control": False,
            "task_default_queue": QUEUE,
            "task_serializer": "json",
            "accept_content": ["json"],
            "task_ignore_result": True,
            "task_publish_retry": False,
        }
        super().__init__("reviewmill", loader="app", fixups=[], config_source=settings, set_as_current=False)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self._url, **options)

    connection_for_read = connection_for_write


class Broker:
    def __init__(self, url: str) -> None:
        address = read_address(url)
        self.name = address.name
        self.app = _App(address)

    def check(self) -> None:
        """Do what a worker needs to: publish a message, and take one."""
        self.publish([0])
        with self._connected() as connection:
            connection.default_channel.client.brpop([QUEUE], timeout=1)

    def publish(self, batch_ids: Iterable[int]) -> None:
        with self._connected() as connection:
            producer = self.app.amqp.Producer(connection)
            for batch_id in batch_ids:
                self.app.send_task(TASK, args=[batch_id], producer=producer, ignore_result=True)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with self.app.connection_for_write() as connection:
                yield connection
        except (KombuError, RedisError, OSError) as error:
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> BrokerError:
        """Any fault may pass, but for those that are known to need the user."""
        said = str(error).rstrip(".")
        for cause in _causes(error):
            match cause:
                case AuthenticationError():
                    fault = "wants another password. Give --broker redis://:PASSWORD@HOST:6379/0"
                case NoPermissionError():
                    fault = (
                        f"refuses this user: {said}. Allow it: ~{QUEUE}* +@list +@connection +@transaction"
                    )
                case ssl.SSLCertVerificationError():
                    fault = (
                        f"is not trusted: {cause.verify_message.rstrip('.')}. Use the name in its "
                        "certificate, and if that is your own, end --broker with ?ssl_ca_certs=FILE"
                    )
                case RedisError() if "DB index" in said or "SELECT" in said:
                    fault = f"has no such database: {said}. End --broker with /0"
                case OutOfMemoryError():
                    return BrokerOutageError(f"Redis at {self.name} is full. Raise its maxmemory.")
                case _:
                    continue
            return BrokerError(f"Redis at {self.name} {fault}.")

        return BrokerOutageError(
            f"Redis at {self.name} is not available: {said}. "
            "Check that it is running and that --broker is right."
        )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
