"""Stores one chunk of a dump, in one transaction that also advances its load's counts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

import orjson
import sqlalchemy as sa

from reviewmill.dumps import Reject, Row
from reviewmill.dumps.columns import Columns
from reviewmill.dumps.identity import given_id
from reviewmill.worker.load.chunks import Chunk
from reviewmill.worker.load.vetting import Overlap
from reviewmill.worker.store import batches, loads
from reviewmill.worker.store.analyses import Versions
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import current, forgotten, history, rejects
from reviewmill.worker.store.reviews.current import Change, Known
from reviewmill.worker.store.reviews.versions import Version, combine, is_outdated, version_of

Stored = tuple[Load, list[int]]
"""The load as it then stands, and the ids of its new batches."""


@dataclass(frozen=True)
class ChunkStore:
    load_id: int
    source: str
    batch_size: int
    versions: Versions
    overrides: bool
    own_loads: Sequence[Load]
    """The loads of this dump or of its beginning, oldest first, with this one."""
    readings: Collection[int]
    """Those of them that had the same rows, if any of those read them in another way."""
    former_ids: Collection[Columns]
    """How the source took its ids before, from columns that this dump still has."""
    repeats_are_new: bool
    vetted: frozenset[int] | None
    """The loads whose reviews were all there to be compared with the dump, or None if it is trusted."""
    alongside: frozenset[int]

    def store(self, connection: sa.Connection, chunk: Chunk) -> Stored:
        loads.lock_source(connection, self.source)
        load = loads.get(connection, self.load_id)
        start = max(chunk.position, load.rows_read)
        items = dict(enumerate(chunk.items[start - chunk.position :], start))
        repeated = {item.review_key: item.version for item in items.values() if isinstance(item, Known)}
        rows = {position: item for position, item in items.items() if isinstance(item, Row)}
        bad = {position: item for position, item in items.items() if isinstance(item, Reject)}

        cutoff = forgotten.all_cutoffs(connection).get(self.source)
        if self._is_too_old(None, cutoff):
            bad = {position: rejects.blanked(row) for position, row in bad.items()}
        rejects.add(connection, self.source, load.id, bad)

        if self.repeats_are_new:
            rows = self._with_own_ids(connection, rows)
        if len(self.own_loads) > 1:
            rows = self._with_later_ids(connection, rows)
        if self.readings:
            rows = self._with_misread_ids(connection, rows)
        for columns in self.former_ids:
            rows = self._with_former_ids(connection, rows, columns)
        counts, keys = self._store_rows(connection, load, rows, repeated, cutoff)
        counts["rejected"] = len(bad)
        counts["unchanged"] = len(items) - len(bad) - counts["new"] - counts["changed"]

        loads.update(
            connection, load.id, {name: getattr(load, name) + count for name, count in counts.items()}
        )
        return loads.get(connection, load.id), batches.add(connection, load.id, keys, self.batch_size)

    def _store_rows(
        self,
        connection: sa.Connection,
        load: Load,
        rows: Mapping[int, Row],
        repeated: dict[int, int],
        cutoff: datetime | None,
    ) -> tuple[Counter[str], list[int]]:
        """Give the counts, and the keys of the reviews that need scoring."""
        review_ids = [row.review_id for row in rows.values()]
        review_ids += [row.former_id for row in rows.values() if row.former_id]
        # Ids are unique within a dump, so a source's only load need not look them up.
        known = (
            current.find(connection, self.source, review_ids) if loads.has_others(connection, load) else {}
        )
        kept_out = self._kept_out(
            connection, rows, forgotten.among_ids(connection, self.source, review_ids), known
        )

        new: dict[int, Version] = {}
        differing: dict[int, Version] = {}
        twins: dict[int, int] = {}
        for position, row in rows.items():
            former = known.get(row.former_id) if row.former_id else None
            stored = known.get(row.review_id) or former
            if position in kept_out:
                continue
            if cutoff and (row.reviewed_at or not stored) and self._is_too_old(row.reviewed_at, cutoff):
                kept_out.add(position)
                continue

            version = version_of(row, load.id, self.overrides)
            if stored is None:
                new[current.key_for(load.id, position)] = version
            elif former and former is not stored:
                differing[stored.review_key], twins[stored.review_key] = version, former.review_key
            elif version.digest == stored.version_digest:
                repeated[stored.review_key] = stored.version
            else:
                differing[stored.review_key] = version

        history.note_repeats(connection, load.id, load.rows_read, repeated.items())
        counts, edited = self._change(connection, load, differing, twins)
        counts.update(new=len(new), forgotten=len(kept_out))

        waiting = current.add(connection, self.source, new)
        waiting += current.to_score(connection, edited, self.versions)
        others = {*repeated, *differing}.difference(edited)
        waiting += current.to_score(connection, others, self.versions, self.alongside)
        return counts, sorted(waiting)

    def _change(
        self, connection: sa.Connection, load: Load, rows: Mapping[int, Version], twins: Mapping[int, int]
    ) -> tuple[Counter[str], list[int]]:
        """Add each row to its review's history. Give the counts, and the reviews that lost their findings.

        A twin is the same review, stored apart under a former id. It becomes the version before the row.
        """
        stored = current.read(connection, rows)
        self._refuse_concurrent_feed(load, [(stored[key], row) for key, row in rows.items()])
        apart = current.read(connection, list(twins.values()))
        current.remove(connection, apart)

        counts: Counter[str] = Counter()
        later, changes = {}, {}
        for key, row in rows.items():
            old = stored[key]
            added = [apart[twins[key]]._replace(review_id=row.review_id), row] if key in twins else [row]
            later[key] = [each._replace(number=number) for number, each in enumerate(added, old.number + 1)]
            changes[key] = Change(old, new := reduce(combine, added, old), later[key][-1])
            if new.essentials != old.essentials:
                counts["changed"] += 1
            elif is_outdated(row, old):
                counts["outdated"] += 1

        history.extend(connection, stored, later)
        return counts, current.rewrite(connection, self.source, changes)

    def _kept_out(
        self,
        connection: sa.Connection,
        rows: Mapping[int, Row],
        ids: Mapping[str, bool],
        known: Mapping[str, Known],
    ) -> set[int]:
        """The rows of forgotten reviews. One that has two ids is forgotten under both."""
        positions = {
            position for position, row in rows.items() if row.review_id in ids or row.former_id in ids
        }
        pairs = [(row.review_id, row.former_id) for row in map(rows.__getitem__, positions) if row.former_id]
        for by_age in (True, False):
            named = {each for pair in pairs if by_age in map(ids.get, pair) for each in pair}
            forgotten.keep_out(connection, self.source, named, by_age=by_age)
            current.remove(connection, [known[each].review_key for each in named & known.keys()])
        return positions

    def _is_too_old(self, reviewed_at: datetime | None, cutoff: datetime | None) -> bool:
        """A row with no date is as old as its dump's first load."""
        same = (load for load in self.own_loads if load.fingerprint == self.own_loads[-1].fingerprint)
        return bool(cutoff and (reviewed_at or next(same).started_at) < cutoff)

    def _with_own_ids(self, connection: sa.Connection, rows: Mapping[int, Row]) -> dict[int, Row]:
        """Mark derived ids as this dump's, unless an earlier load of it brought them unmarked."""
        own = {load.id for load in self.own_loads}
        review_ids = [row.review_id for row in rows.values() if row.derived]
        known = current.find(connection, self.source, review_ids)
        brought = {
            review_id for review_id, each in known.items() if current.first_load_of(each.review_key) in own
        }
        if len(own) > 1:
            brought.update(forgotten.among_ids(connection, self.source, review_ids))

        mark = next(load.digest for load in self.own_loads if load.digest)[:8]
        return {
            position: row._replace(review_id=f"{row.review_id}-{mark}")
            if row.derived and row.review_id not in brought
            else row
            for position, row in rows.items()
        }

    def _with_later_ids(self, connection: sa.Connection, rows: Mapping[int, Row]) -> dict[int, Row]:
        """Since a dump with no ids was first loaded, another may have given its reviews theirs."""
        derived = {row.review_id for row in rows.values() if row.derived}
        unknown = derived - current.find(connection, self.source, derived).keys()
        later = history.later_ids(connection, self.source, unknown, [load.id for load in self.own_loads])
        return {
            position: row._replace(review_id=later[row.review_id]) if row.review_id in later else row
            for position, row in rows.items()
        }

    def _with_misread_ids(self, connection: sa.Connection, rows: Mapping[int, Row]) -> dict[int, Row]:
        """Another date order or encoding gives a row another digest. Its place in the dump still tells it."""
        review_ids = {row.review_id for row in rows.values()}
        known = current.find(connection, self.source, review_ids)
        brought = {
            name for name, each in known.items() if current.first_load_of(each.review_key) in self.readings
        }
        positions = {
            current.key_for(load_id, position): position
            for load_id in self.readings
            for position, row in rows.items()
            if row.derived and not row.former_id and row.review_id not in brought
        }

        carried = dict(rows)
        for key, review in current.read(connection, positions).items():
            if review.review_id not in review_ids:
                carried[positions[key]] = rows[positions[key]]._replace(former_id=review.review_id)
        return carried

    def _with_former_ids(
        self, connection: sa.Connection, rows: Mapping[int, Row], columns: Columns
    ) -> dict[int, Row]:
        """A review that was stored under another column's id is the same one, if its text is."""
        positions = {
            given_id(orjson.loads(row.extra).get(columns.id), columns.id_in_link): position
            for position, row in rows.items()
        }
        known = current.find(
            connection, self.source, positions.keys() - {row.review_id for row in rows.values()}
        )

        carried = dict(rows)
        for review in current.read(connection, [each.review_key for each in known.values()]).values():
            if (row := rows[position := positions[review.review_id]]).text == review.text:
                carried[position] = row._replace(former_id=review.review_id)
        return carried

    def _refuse_concurrent_feed(self, load: Load, pairs: Sequence[tuple[Version, Version]]) -> None:
        """Two feeds that are loaded at the same moment are not seen by each other's vetting."""
        if self.vetted is not None:
            overlap = Overlap()
            overlap.count((stored, row) for stored, row in pairs if stored.load_id not in self.vetted)
            overlap.refuse_another_feed(str(load.file), self.source)
