"""The Celery worker.

Its threads only talk to SQL and supervise the scoring processes, which is where the time and memory limits
are kept. So no analyzer can take down the worker or lose it a message.
"""

import logging
import os
import signal
import threading
from contextlib import suppress
from functools import partial
from typing import Any

from celery import Celery, signals
from kombu.transport.virtual import QoS

from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import Settings
from reviewmill.worker.queue.background import BackgroundJobs
from reviewmill.worker.queue.broker import TASK, Broker, BrokerError, BrokerOutageError
from reviewmill.worker.score.pool import ScoringPool
from reviewmill.worker.score.process import StoppedError
from reviewmill.worker.score.runner import BatchRunner
from reviewmill.worker.store import batches, loads, workers
from reviewmill.worker.store.database import Database

log = logging.getLogger(__name__)

THEME_POLL_SECONDS = 0.5
"""`enqueue --wait` waits for themes too, so a load's end must be noticed soon, whoever ended it.

A worker that is still scoring looks only as often as its heart beats, to leave the cores to the models.
"""


class Service:
    """A Celery app, and the batch runner that its task calls. Nothing is started until a worker starts."""

    def __init__(self, settings: Settings, pool: ScoringPool) -> None:
        self._settings = settings
        self._broker = Broker(settings.broker)
        self._pipeline = load_pipeline(settings)
        self._database = Database(settings.db)
        self._pool = pool
        self._runner = BatchRunner(self._database, self._pipeline, self._pool, settings.lease_seconds)
        self._jobs = BackgroundJobs()
        self._warnings: dict[object, str] = {}
        self._turns = threading.Semaphore(self._pool.sizing.batches_at_once)
        self._ran_out_of_batches = threading.Event()
        self._cannot_publish = False
        self._cannot_score = False
        self.app = self._configure(self._broker.app)

    def run(self) -> None:
        """Be a worker until told to stop."""
        worker = self.app.Worker(hostname=self._runner.name, quiet=True)
        worker.start()
        if not isinstance(self._pool.failure, StoppedError | None):
            raise self._pool.failure
        if worker.exitcode and not self._jobs.stopping.is_set():
            raise ReviewmillError("The worker stopped on an error, which is logged above.")

    def start(self) -> None:
        """Load the models and reach the database, before the worker takes any message."""
        self._pool.warm(self._pool.size)
        try:
            self._check_broker()
            self._database.with_retries(self._database.prepare)
            self._pool.wait_until_warm()
            self._heartbeat()
        except BaseException:
            self._pool.close()
            raise

        stand_ins = [self._score_without_redis] * self._pool.sizing.batches_at_once
        for job in (self._heartbeat, self._republish, *stand_ins):
            self._jobs.repeat(job, self._runner.heartbeat_seconds, partial(self._log_error, job))

        self._jobs.repeat(self._update_themes, 0, partial(self._log_error, self._update_themes))
        log.info(
            "ready on %s and %s; processes: %d; analyzers: %s",
            self._database.name,
            self._broker.name,
            self._pool.size,
            loads.describe_versions(self._pipeline.versions),
        )

    def stop(self, **signal_details: Any) -> None:
        self._jobs.stopping.set()
        self._ran_out_of_batches.set()
        self._runner.stop()

    def close(self, **signal_details: Any) -> None:
        self.stop()
        self._jobs.join(1)
        with suppress(ReviewmillError):
            self._database.write(workers.unregister, self._runner.name)
        self._database.close()

    def score(self) -> None:
        """Score all the batches that wait, the most urgent first."""
        with self._turns:
            try:
                self._runner.work(on_batch=self._note_batch)
            except Exception as error:
                self._cannot_score = True
                self._log_error("scoring", error)

    def _update_themes(self) -> None:
        pause = THEME_POLL_SECONDS if self._runner.is_idle else self._runner.heartbeat_seconds
        self._ran_out_of_batches.wait(pause)
        self._ran_out_of_batches.clear()
        if not self._jobs.stopping.is_set():
            self._runner.themes.warm()
            self._runner.themes.update_in_turn()

    def _score_without_redis(self) -> None:
        if self._cannot_publish:
            self.score()

    def _note_batch(self) -> None:
        self._recover()
        if self._runner.is_idle:
            self._ran_out_of_batches.set()

    def _recover(self) -> None:
        self._cannot_score = False
        self._warn("scoring", None)

    def _check_broker(self) -> None:
        """An outage is waited out, but no wait will mend any other fault."""
        try:
            self._broker.check()
        except BrokerOutageError as outage:
            self._do_without_redis(outage)

    def _do_without_redis(self, error: BrokerError) -> None:
        self._cannot_publish = True
        self._warn("broker", f"{error} Meanwhile, this worker looks for its batches in the database.")

    def _configure(self, app: Celery) -> Celery:
        app.conf.update(
            worker_concurrency=self._pool.sizing.batches_at_once,
            worker_redirect_stdouts=False,
            worker_hijack_root_logger=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            worker_enable_prefetch_count_reduction=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # None of ours; unset, it warns.
        )

        @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
        def score(batch_id: int) -> None:
            log.debug("woken for batch %d", batch_id)
            self.score()

        signals.worker_init.connect(self._join_worker)
        return app

    def _join_worker(self, sender: Any, **details: Any) -> None:
        sender.pool_cls = "threads"  # A forked copy of the runner would have no scoring processes.
        sender.options.update(without_mingle=True, without_gossip=True, without_heartbeat=True)  # Channels.
        QoS.restore_at_shutdown = False  # `_republish` replaces unread messages.
        signals.worker_shutting_down.connect(self.stop)
        signals.worker_shutdown.connect(self.close)
        try:
            self.start()
        except ReviewmillError as error:
            raise SystemExit(f"Error: {error}") from None  # Celery would log any other exception and go on.

    def _log_error(self, job: object, error: Exception) -> bool:
        """A worker's routine jobs are always tried again."""
        if isinstance(error, ReviewmillError):
            self._warn(job, str(error))
        else:
            log.error("A routine job failed, and will be tried again.", exc_info=error)
        return True

    def _heartbeat(self) -> None:
        if self._pool.failure and not self._jobs.stopping.is_set():
            self._warn("failure", str(self._pool.failure))
            os.kill(os.getpid(), signal.SIGTERM)

        self._runner.heartbeat()
        if self._cannot_score:  # To be listed is to look healthy.
            self._database.write(workers.unregister, self._runner.name)
        else:
            self._database.write(
                workers.register, self._runner.name, self._pipeline.versions, self._settings.lease_seconds
            )

    def _republish(self) -> None:
        """With room for more work, publish again what waits: its messages were lost, or its holder was."""
        able = []
        for load, lacking in self._database.read(loads.with_work_left, self._pipeline.versions):
            if lacking:
                needs = loads.describe_versions(lacking)
                self._warn(load.id, f"Load {load.id} is left to other workers: this one lacks {needs}.")
            else:
                able.append(load.id)

        if not able:
            self._recover()
        elif batch_ids := self._database.read(batches.waiting, able, max(0, self._runner.spare_capacity)):
            try:
                self._broker.publish(batch_ids)
            except BrokerError as error:
                self._do_without_redis(error)
            else:
                self._cannot_publish = False
                self._warn("broker", None)

    def _warn(self, subject: object, message: str | None) -> None:
        """Say a thing once, not every few seconds."""
        if message and self._warnings.get(subject) != message and not self._jobs.stopping.is_set():
            log.warning("%s", message)
        self._warnings[subject] = message or ""
