"""The ETL: loading dumps, the SQL store, scoring stored batches and the Celery app."""
