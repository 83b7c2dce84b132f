"""The project's own files, as they are now, whether committed or not."""

import re
import shutil

from .cache import CHECKOUT, run

# The last release, and its commit.
OLD_VERSION, OLD_COMMIT = "0.2.0", "ab437ce"


def sources(*patterns):
    listing = run("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns,
                  cwd=CHECKOUT)
    return [name for name in listing.splitlines() if (CHECKOUT / name).exists()]


def version():
    return re.search(r'PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]


def unpack_old_release(destination):
    destination.mkdir(exist_ok=True)
    run("bash", "-eo", "pipefail", "-c", 'git archive "$0" | tar -x -C "$1"', OLD_COMMIT,
        destination, cwd=CHECKOUT)


def clone(destination):
    """What a user gets from `git clone`."""
    origin = destination.with_name("origin")
    for name in sources():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, origin / name)
    run("sh", "-ec", "git init; git add .; git -c user.name=test -c user.email= commit -m all",
        cwd=origin)
    run("git", "clone", origin.as_uri(), destination)
    shutil.rmtree(origin)
