"""Settings for the database, the broker and the workers."""

import re

from pydantic import BaseModel, Field

_URL = re.compile(r"://|password=|^(postgres(ql)?|sqlite)(\+\w+)?(:|//)|:.*@|^[\w.-]+:\d+/", re.IGNORECASE)
# An @ among the options is safe only after `host/` or `user@host/`. After a port, it would end a password.
_BARE_AT = re.compile(r"://[^:/]*:[^@]*@.*@|://[^/?]*(:.*)?\?.*=.*@")


def is_database_url(db: str) -> bool:
    """Even a mistyped one is no path, or its password would be shown, or stored as the name of a file."""
    return _URL.search(db) is not None


def has_bare_at(url: str) -> bool:
    """Whether an @ stands where part of a password could be taken for the host, and shown."""
    return _BARE_AT.search(url) is not None


class WorkerSettings(BaseModel):
    db: str = Field(default="reviewmill.db", description="A SQLAlchemy URL, or the path of a SQLite file.")
    broker: str = Field(default="redis://localhost:6379/0", description="The URL of the Redis server.")
    source: str = Field(
        default="default",
        min_length=1,
        max_length=100,
        description="The feed that the reviews come from. Ids are unique within a source.",
    )
    batch_size: int = Field(
        default=500, ge=1, le=2000, description="The most reviews that are scored and stored together."
    )
    processes: int | None = Field(
        default=None,
        ge=1,
        description="Scoring processes. Default: one for each core, within the memory of any GPU.",
    )
    lease_seconds: float = Field(
        default=30, ge=1, le=86_400, description="How long a silent worker keeps its batches."
    )
    analyzer_timeout: float = Field(
        default=30, gt=0, le=86_400, description="The seconds that an analyzer may spend on one review."
    )
    analyzer_memory_mb: int = Field(
        default=4096, ge=1, description="The memory that a scoring process may take on top of its models."
    )
