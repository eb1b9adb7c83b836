"""Celery workers under every fault. Each test ends with exactly the results of an undisturbed run."""

import base64
import json
import os
import signal
from collections import Counter
from pathlib import Path

import psutil
import pytest
import redis

from reviewmill.worker.queue.broker import QUEUE, Broker
from tests.servers import free_port
from tests.worker.sites import eventually, findings_of, numbered

EXAMPLES = str(Path(__file__).parents[3] / "examples" / "reviews.csv")
HELD = numbered(25) | {"slow": "!wait"} | numbered(25, start=25)


@pytest.fixture
def networked(site, redis_server):
    """Workers on each database."""
    site.environment["REVIEWMILL_BROKER"] = redis_server.url
    return site


def hold_a_worker(site, *arguments):
    """Give a worker, and its scoring process, which is stuck in the middle of a load."""
    site.close_gate()
    worker = site.start("worker", *arguments)
    site.run("enqueue", site.dump(HELD))
    return worker, site.held_at_gate()


def test_enqueue_waits_for_a_worker_that_logs_one_line_for_each_batch(cluster):
    worker = cluster.worker()

    assert "35 scored" in cluster.run("enqueue", cluster.dump(numbered(35)), "--wait")
    worker.signal(signal.SIGTERM)

    log = worker.ends()
    cluster.settles_on(numbered(35))
    assert log.count("of load 1") == 4
    assert "Review number" not in log
    assert cluster.rows("SELECT * FROM mill_workers") == []


def test_the_real_models_give_the_same_through_celery_and_postgresql_as_in_run(cluster, laptop):
    for site in (cluster, laptop):
        del site.environment["REVIEWMILL_PLUGIN"], site.environment["REVIEWMILL_DISABLE"]

    cluster.start("worker", "--threads", "1")
    laptop.run("run", EXAMPLES, "--batch-size", "500")
    cluster.run("enqueue", EXAMPLES, "--wait")

    for query in (
        "SELECT review_id, status, predicted_stars, expected_stars, model_version FROM review_sentiment",
        "SELECT review_id, term, aspect, topic, polarity, score, opinion, sentence FROM aspect_sentiment",
        "SELECT review_id, analyzer, version, label, value, confidence, start_char FROM review_findings",
    ):
        assert Counter(cluster.rows(query)) == Counter(laptop.rows(query)) != Counter()


def test_celerys_own_command_starts_the_same_worker(cluster):
    cluster.start("-A", "reviewmill.worker.app", "worker", program="celery")

    cluster.run("enqueue", cluster.dump(numbered(15)), "--wait")

    cluster.settles_on(numbered(15))


def test_a_killed_scoring_process_is_replaced(cluster):
    _, child = hold_a_worker(cluster)

    os.kill(child, signal.SIGKILL)
    cluster.open_gate()

    cluster.settles_on(HELD)


def test_a_killed_workers_batches_go_to_another(networked):
    worker, _ = hold_a_worker(networked)

    worker.kill()
    networked.open_gate()
    networked.start("worker")

    networked.settles_on(HELD)


def test_a_stopped_worker_hands_its_batches_back_at_once(cluster):
    worker, child = hold_a_worker(cluster)

    worker.signal(signal.SIGTERM)

    worker.ends()
    assert not psutil.pid_exists(child)
    assert cluster.rows("SELECT DISTINCT holder, attempts FROM mill_batches WHERE finished_at IS NULL") == [
        (None, 0)
    ]


def test_a_worker_paused_past_its_lease_writes_nothing_when_it_resumes(cluster):
    paused, _ = hold_a_worker(cluster)
    paused.signal(signal.SIGSTOP)
    cluster.open_gate()

    cluster.start("worker")
    cluster.settles_on(HELD)
    times = cluster.rows("SELECT review_id, scored_at FROM review_sentiment ORDER BY review_id")
    paused.signal(signal.SIGCONT)

    paused.says("left to another worker")
    cluster.settles_on(HELD)
    assert cluster.rows("SELECT review_id, scored_at FROM review_sentiment ORDER BY review_id") == times


def test_a_worker_scores_what_is_enqueued_while_redis_is_down(cluster, redis_server):
    cluster.worker()
    redis_server.stop()

    assert "reviews are stored" in cluster.run("enqueue", cluster.dump(numbered(35)))

    cluster.settles_on(numbered(35))


def test_messages_lost_with_redis_are_published_again(cluster, redis_server):
    cluster.run("enqueue", cluster.dump(numbered(35)))
    redis_server.restart()

    cluster.start("worker")

    cluster.settles_on(numbered(35))


def test_a_busy_worker_that_holds_messages_outlives_redis(cluster, redis_server):
    worker, _ = hold_a_worker(cluster)

    redis_server.stop()
    worker.says("Cannot connect")
    redis_server.start()
    cluster.open_gate()
    cluster.settles_on(HELD)
    cluster.run("enqueue", cluster.dump(numbered(5, start=100), "next.csv"), "--wait")

    worker.signal(signal.SIGTERM)
    worker.ends()


def test_a_restart_of_postgresql_is_waited_out_and_counts_against_no_batch(cluster, postgres_server):
    worker, _ = hold_a_worker(cluster)

    postgres_server.stop()
    try:
        cluster.open_gate()
        worker.says("Waiting for it")
    finally:
        postgres_server.start()

    cluster.settles_on(HELD)
    assert cluster.column("SELECT DISTINCT attempts FROM mill_batches") == [1]


def test_messages_are_json_ids_and_one_that_comes_twice_is_scored_once(cluster, redis_server):
    assert "No worker is listening" in cluster.run("enqueue", cluster.dump(numbered(30)))
    Broker(redis_server.url).publish([1, 2, 3])
    with redis.Redis.from_url(redis_server.url) as queue:
        messages = [json.loads(message) for message in queue.lrange(QUEUE, 0, -1)]
        cluster.start("worker", CALLS="calls")
        eventually(lambda: not queue.llen(QUEUE))

    assert {message["content-type"] for message in messages} == {"application/json"}
    assert sorted(json.loads(base64.b64decode(message["body"]))[0] for message in messages) == [
        [1],
        [1],
        [2],
        [2],
        [3],
        [3],
    ]
    cluster.settles_on(numbered(30))
    assert sorted((cluster.folder / "calls").read_text().split()) == sorted(numbered(30))


def test_an_edit_that_arrives_while_its_review_is_being_scored_wins(networked):
    hold_a_worker(networked)

    networked.run("enqueue", networked.dump({"slow": "Quick after all"}, "edit.csv"))
    networked.open_gate()

    networked.settles_on(HELD | {"slow": "Quick after all"})


def test_a_killed_enqueue_finishes_the_same_load(cluster):
    reviews = numbered(4500)
    cluster.environment["REVIEWMILL_BATCH_SIZE"] = "500"
    cluster.database.prepare()

    with cluster.database.transaction() as connection:
        # The load stalls on this uncommitted row, in its second chunk.
        connection.exec_driver_sql("INSERT INTO mill_texts VALUES (4294967296 + 3000, NULL, '', '')")
        enqueue = cluster.start("enqueue", cluster.dump(reviews))
        eventually(lambda: cluster.column("SELECT rows_read FROM load_progress") == [2000])
        enqueue.kill()
        connection.rollback()

    cluster.start("worker")
    cluster.run("enqueue", "dump.csv", "--wait")

    cluster.settles_on(reviews)
    assert cluster.rows("SELECT rows_read, new FROM load_progress") == [(4500, 4500)]


def test_poison_reviews_fail_alone_and_the_worker_lives_on(cluster):
    poison = {name: f"!{name}" for name in ("raise", "hang", "swell", "starve", "die")}
    reviews = numbered(8) | poison
    worker = cluster.worker("--analyzer-timeout", "1.5", "--analyzer-memory-mb", "60", "--processes", "2")

    assert "5 failed" in cluster.run("enqueue", cluster.dump(reviews), "--wait", status=3)

    assert cluster.statuses() == dict.fromkeys(reviews, "scored") | dict.fromkeys(poison, "failed")
    assert set(cluster.findings()) >= set(findings_of(numbered(8)))
    assert worker.process.poll() is None


@pytest.mark.parametrize("difference", [{"WORDS_VERSION": "0"}, {"REVIEWMILL_PLUGIN": "[]"}])
def test_a_worker_without_what_the_load_asks_for_leaves_it_alone(cluster, difference):
    unfit = cluster.worker(**difference)
    eventually(lambda: cluster.rows("SELECT name FROM mill_workers"))

    output = cluster.run("enqueue", cluster.dump(numbered(15)), "--timeout", "0.5", status=1)

    assert "No worker has words (version 1)" in output
    assert "Timed out" in output
    unfit.says("this one lacks words (version 1)")
    assert set(cluster.statuses().values()) == {"pending"}
    cluster.start("worker")
    cluster.settles_on(numbered(15))


def test_with_no_redis_the_reviews_are_kept_and_no_password_is_shown(laptop):
    broker = f"redis://:hunter2@127.0.0.1:{free_port()}/0"

    output = laptop.run("enqueue", laptop.dump(numbered(3)), "--broker", broker, "--wait", status=1)
    worker = laptop.worker("--broker", broker)
    worker.says("Cannot connect")
    worker.signal(signal.SIGTERM)

    assert "--broker" in output
    assert "hunter2" not in output + worker.ends()
    assert len(laptop.statuses()) == 3


def test_a_wrong_redis_password_stops_the_worker(cluster, redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        client.config_set("requirepass", "right")
        try:
            output = cluster.run(
                "worker", "--broker", redis_server.url.replace("//", "//:hunter2@"), status=1
            )
        finally:
            client.config_set("requirepass", "")

    assert "wants another password" in output
    assert "hunter2" not in output


def test_a_wait_that_times_out_says_which_database_has_no_worker(cluster):
    output = cluster.run("enqueue", cluster.dump(numbered(1)), "--timeout", "0.5", status=1)

    assert f"No worker is listening to {cluster.database.name}" in output
    assert "with 1 review to go" in output


def test_the_timeout_covers_an_outage_while_loading(cluster, postgres_server):
    cluster.database.prepare()

    with cluster.database.transaction() as connection:
        connection.exec_driver_sql("LOCK mill_texts")
        enqueue = cluster.start("enqueue", cluster.dump(numbered(5)), "--timeout", "3")
        eventually(lambda: cluster.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
        postgres_server.stop()
        connection.invalidate()
        connection.rollback()
    try:
        enqueue.ends(1)
    finally:
        postgres_server.start()

    assert "is not available" in enqueue.output
    cluster.start("worker")
    cluster.run("enqueue", "dump.csv", "--wait")
    cluster.settles_on(numbered(5))


def test_a_worker_that_may_not_write_never_says_that_it_is_ready(cluster, role):
    cluster.database.prepare()
    role.grant("SELECT ON ALL TABLES IN SCHEMA public")

    output = cluster.run("worker", "--db", role.url, status=1)

    assert "the role that owns the tables" in output
    assert "ready" not in output


def test_a_worker_is_not_listed_while_it_cannot_store_results(cluster, role):
    cluster.database.prepare()
    role.grant("ALL ON ALL TABLES IN SCHEMA public")
    role.run_as_owner(f"REVOKE INSERT ON mill_analyses FROM {role.name}")
    worker = cluster.worker("--db", role.url)

    cluster.run("enqueue", cluster.dump(numbered(5)))
    worker.says("permission denied")
    eventually(lambda: not cluster.rows("SELECT name FROM mill_workers"))
    role.grant("INSERT ON mill_analyses")

    cluster.settles_on(numbered(5))
    eventually(lambda: cluster.rows("SELECT name FROM mill_workers"))


def test_a_failure_of_the_device_stops_the_worker_and_fails_no_review(cluster):
    reviews = numbered(5) | {"unlucky": "!device"}
    cluster.run("enqueue", cluster.dump(reviews))

    assert "CUDA error" in cluster.run("worker", status=1)

    assert set(cluster.statuses().values()) == {"pending"}
    assert cluster.rows("SELECT holder, attempts FROM mill_batches") == [(None, 0)]
    assert cluster.rows("SELECT * FROM mill_workers") == []
    cluster.start("worker", CURED="yes")
    cluster.settles_on(reviews)
