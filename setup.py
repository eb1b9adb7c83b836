"""Refuses to build from a checkout whose links are plain files. All settings are in pyproject.toml."""

from pathlib import Path

from setuptools import setup

if not Path(__file__).with_name("src").joinpath("reviewmill", "worker").is_dir():
    raise SystemExit(
        "src/reviewmill/worker should be a link to a folder, and this checkout has no links. "
        "Clone again with `git clone -c core.symlinks=true`. On Windows, turn on Developer Mode first."
    )

setup()
