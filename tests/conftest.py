"""Fixtures for the whole suite."""

import reviewmill  # noqa: F401  (turns onnxruntime's telemetry off before any test imports it)

pytest_plugins = ["tests.servers"]
