"""Downloads and builds that are kept outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("CALLCHAIN_FIX_CACHE") or _USER_CACHE / "callchain_fix").resolve()
# In the name of what is built from the checkout, so that several checkouts can share the cache.
OWN = hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]


class RigError(Exception):
    """A step of the rig failed; the text names the cause."""


def say(text):
    print(f"== {text}", file=sys.stderr, flush=True)


def run(*command, **options):
    """Return the command's output, or raise with the end of it."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace", **options)
    if done.returncode:
        raise RigError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout[-6000:]}")
    return done.stdout


def cached(name, inputs, build, incremental=False):
    """Return the directory `name`, filled anew by build(directory) if `inputs` changed."""
    directory = CACHE / name
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    stamp = CACHE / f"{name}.stamp"
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with open(stamp, "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.read_text() != key or not directory.exists():
            lock.truncate(0)
            if directory.exists() and not incremental:
                shutil.rmtree(directory)
            directory.mkdir(exist_ok=True)
            build(directory)
            lock.write(key)
    return directory
