"""Joining a Ray cluster, or starting one that keeps to this machine."""

import logging
import os
import site
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Enter this before Ray is imported, since it reads some of its environment then."""
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(_keeping_local())
        import ray

        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            dashboard = False if address == "local" else None
            ray.init(
                address,
                include_dashboard=dashboard,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        yield


@contextmanager
def _keeping_local() -> Iterator[None]:
    """Have Ray listen on loopback alone, and report no usage.

    Even then it asks the clouds' metadata servers where it runs, unless it finds a cluster's
    description in the home folder.
    """
    with TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),
        }
        with patch.dict(os.environ, settings):
            yield
