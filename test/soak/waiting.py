"""Waiting for a condition."""
import time

from api import Unavailable

# Above the longest backoffs of a cache and of a reconcile that a soak can cause, on a busy machine.
PATIENCE = 400


class Failure(Exception):
    """The soak has found something, or cannot go on."""


def wait_until_none(find_problems, what):
    """Calls `find_problems` until it gives none. A server that is unavailable is one."""
    start = time.monotonic()
    while True:
        try:
            problems = list(find_problems())
        except Unavailable as error:
            problems = [str(error)]
        if not problems:
            return
        waited = time.monotonic() - start
        if waited > PATIENCE:
            raise Failure("\n  ".join([f"waited {PATIENCE} s for {what}:", *problems[:20]]))
        time.sleep(min(0.2 + waited / 20, 2))


def persist(action, what):
    """Repeats `action` while the server is unavailable."""
    def attempt():
        action()
        return []
    wait_until_none(attempt, what)
