"""The ETL. A review passes through `load`, `queue` and `score`, and each of them writes to `store`."""
