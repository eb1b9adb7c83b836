"""Redis as people really have it: behind TLS, full, shared with other projects, or wrongly named."""

import signal

import pytest
import redis

from reviewmill.errors import ReviewmillError
from reviewmill.worker.queue.broker import QUEUE, Broker, BrokerError, BrokerOutageError
from tests.worker.sites import numbered


@pytest.fixture
def client(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("amqp://me:hunter2@127.0.0.1", "not a Redis URL"),
        ("redis://:hunter?2@127.0.0.1/0", "percent-encoded"),
        ("redis://:hunter/2@127.0.0.1/0", "percent-encoded"),
        ("redis://:hunter2@127.0.0.1/reviews", "numbers, not names"),
        ("redis://:hunter2@127.0.0.1/0?socket_timeout=soon", "socket_timeout of --broker is wrong"),
        ("redis://127.0.0.1/0?passwd=hunter2", "unknown option passwd"),
        ("redis://:hunter2@127.0.0.1/0?ssl_cert_reqs=required", "rediss://"),
        ("rediss://:hunter2@127.0.0.1/0?ssl_cert_reqs=maybe", "'required', 'optional' or 'none'"),
        ("rediss://:hunter2@127.0.0.1/0?ssl_ca_certs=absent.pem", "ssl_ca_certs of --broker is wrong"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(url, cause):
    with pytest.raises(ReviewmillError, match=cause) as raised:
        Broker(url)

    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:a;b%40@127.0.0.1:{port}/3?socket_timeout=5&health_check_interval=10",
        "redis://default:a;b%40@127.0.0.1:{port}?db=3",
        "redis+socket://:a;b%40@{folder}/socket?virtual_host=3",
    ],
)
def test_each_form_of_url_reaches_its_database(redis_server, client, url):
    client.config_set("requirepass", "a;b@")

    Broker(url.format(port=redis_server.port, folder=redis_server.folder)).publish([1])

    assert list(client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    ("host", "options", "is_trusted"),
    [
        ("localhost", "", False),
        ("localhost", "ssl_cert_reqs=REQUIRED", False),
        ("127.0.0.1", "ssl_ca_certs={}", False),
        ("localhost", "ssl_ca_certs={}&ssl_cert_reqs=CERT_REQUIRED", True),
        ("127.0.0.1", "ssl_ca_certs={}&ssl_check_hostname=false", True),
        ("127.0.0.1", "ssl_cert_reqs=none", True),
    ],
)
def test_a_tls_server_is_verified_unless_the_url_says_otherwise(tls_redis_server, host, options, is_trusted):
    broker = Broker(
        f"rediss://{host}:{tls_redis_server.port}/0?{options.format(tls_redis_server.certificate)}"
    )

    if is_trusted:
        broker.check()
    else:
        with pytest.raises(BrokerError, match="is not trusted") as raised:
            broker.publish([1])
        assert not isinstance(raised.value, BrokerOutageError)


def test_a_worker_listens_over_tls(laptop, tls_redis_server):
    url = f"{tls_redis_server.url}?ssl_ca_certs={tls_redis_server.certificate}"
    worker = laptop.worker("--broker", url)

    laptop.run("enqueue", laptop.dump(numbered(5)), "--broker", url, "--wait")

    assert "WARNING" not in worker.output


def test_a_database_number_that_redis_lacks_stops_the_worker(laptop, redis_server):
    output = laptop.run("worker", "--broker", redis_server.url.replace("/0", "/99"), status=1)

    assert "has no such database" in output
    assert "ready" not in output


@pytest.mark.parametrize("lacking", ["resetkeys", "-brpop"])
def test_a_user_who_cannot_use_the_queue_is_told_what_to_allow(redis_server, client, lacking):
    client.execute_command(f"ACL SETUSER mill on >secret ~* +@all {lacking}")
    broker = Broker(redis_server.url.replace("//", "//mill:secret@"))

    with pytest.raises(BrokerError, match="Allow it: ") as raised:
        broker.check()

    client.execute_command(f"ACL SETUSER mill resetkeys -@all {str(raised.value).split('it: ')[1][:-1]}")
    broker.check()


def test_a_worker_needs_no_channels_and_no_key_but_its_queue(laptop, redis_server, client):
    client.execute_command(
        f"ACL SETUSER mill on >secret resetchannels ~{QUEUE}* +@list +@connection +@transaction"
    )
    laptop.environment["REVIEWMILL_BROKER"] = redis_server.url.replace("//", "//mill:secret@")
    worker = laptop.worker()

    laptop.run("enqueue", laptop.dump(numbered(15)), "--wait")

    assert "WARNING" not in worker.output
    assert client.acl_log() == []


def test_stored_batches_are_scored_while_redis_is_full(site, redis_server, client):
    client.config_set("maxmemory", 1)
    worker = site.worker("--broker", redis_server.url)

    assert "is full" in site.run("enqueue", site.dump(numbered(35)), "--broker", redis_server.url, "--wait")
    worker.signal(signal.SIGTERM)

    site.settles_on(numbered(35))
    assert worker.ends().count("WARNING") == 1


def test_another_projects_celery_variables_change_nothing(laptop, redis_server, client):
    elsewhere = redis_server.url.replace("/0", "/5")
    laptop.environment |= {
        "REVIEWMILL_BROKER": redis_server.url,
        **dict.fromkeys(
            ["CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"], elsewhere
        ),
        **dict.fromkeys(["CELERY_CONFIG_MODULE", "CELERY_LOADER", "DJANGO_SETTINGS_MODULE"], "shop.settings"),
        "CELERY_RESULT_BACKEND": "django-db",
    }

    laptop.run("enqueue", laptop.dump(numbered(15)))
    assert list(client.info("keyspace")) == ["db0"]
    worker = laptop.worker()

    laptop.settles_on(numbered(15))
    assert "WARNING" not in worker.output
