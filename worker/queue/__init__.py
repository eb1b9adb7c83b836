"""Gets waiting batches to a batch runner: in this process, or through Redis to a Celery worker."""
