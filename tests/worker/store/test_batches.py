from reviewmill.pipeline import assemble
from reviewmill.settings import load_settings
from reviewmill.worker.score.pool import ScoringPool
from reviewmill.worker.score.runner import BatchRunner
from reviewmill.worker.store import batches
from tests.worker.ledger import rows_numbered
from tests.worker.toy import Length

EXPIRED = -1


def test_a_small_dump_goes_ahead_of_a_backfill(ledger):
    ledger.load(rows_numbered(100))
    for _ in range(3):
        ledger.claim()

    urgent = ledger.load(rows_numbered(15), source="urgent")

    assert [ledger.claim().load_id == urgent.id for _ in range(3)] == [True, True, False]


def test_a_lease_excludes_others_for_as_long_as_it_is_renewed(ledger):
    ledger.load(rows_numbered(5))
    lease = ledger.claim(EXPIRED)

    ledger.database.write(batches.renew, [lease], 60)
    assert ledger.claim() is None

    ledger.database.write(batches.renew, [lease], EXPIRED)
    successor = ledger.claim()
    assert not ledger.database.write(batches.still_holds, lease)
    assert ledger.database.write(batches.still_holds, successor)


def test_a_holder_that_turns_out_to_be_alive_was_no_attempt(ledger):
    ledger.load(rows_numbered(5))
    slow = ledger.claim(EXPIRED)
    successor = ledger.claim()

    ledger.database.write(batches.release, slow)
    assert ledger.claim() is None
    ledger.database.write(batches.release, successor)

    assert ledger.claim().lost_attempts == 0


def test_a_worker_holds_one_suspect_batch_at_a_time(ledger):
    ledger.load(rows_numbered(30))
    first = ledger.claim(EXPIRED)
    ledger.claim(EXPIRED, held=[first])

    suspect = ledger.claim()

    assert (suspect.lost_attempts, ledger.claim(held=[suspect]).lost_attempts) == (1, 0)


def test_a_review_that_takes_down_whole_workers_is_narrowed_down_and_failed(ledger):
    settings = load_settings()
    pipeline = assemble([], settings, extra=[Length()])
    ledger.load(rows_numbered(10), versions=pipeline.versions)
    [poison] = ledger.column("SELECT review_key FROM review_sentiment WHERE review_id = '4'")

    # Whoever holds the poison vanishes, until the next holder would be the one to give up on it.
    while (lease := ledger.claim(EXPIRED)).lost_attempts < 3:
        if poison not in lease.review_keys:
            ledger.database.write(batches.renew, [lease], 60)
    ledger.database.write(batches.renew, [lease], 60)
    while ledger.claim():
        pass
    with ScoringPool(settings) as pool:
        ledger.database.write(batches.renew, [lease], EXPIRED)
        BatchRunner(ledger.database, pipeline, pool, 60).work()

    assert lease.review_keys == [poison]
    assert ledger.column("SELECT review_id FROM failed_analyses") == ["4"]
    assert ledger.database.read(batches.count_reviews, [1]) == batches.BatchCounts(
        queued=10, waiting=9, failed=1
    )
