"""Settings for the database, the broker and the workers."""

from pydantic import BaseModel, Field


class WorkerSettings(BaseModel):
    db: str = Field(default="reviewmill.db", description="A SQLAlchemy URL, or the path of a SQLite file.")
