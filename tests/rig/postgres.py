"""Debian's PostgreSQL, serving pgbench's tables on a socket in a guest."""

import shutil

from .cache import cached
from .debian import run_in_root
from .tools import tools_root

# The server refuses to run as root.
UID = 1000
BIN = "/usr/lib/postgresql/*/bin"
CONNECTION = "-h /tmp -U postgres postgres"
# It only reads, so each run does the same work. Add --transactions or --time.
PGBENCH = f"{BIN}/pgbench {CONNECTION} --no-vacuum --select-only --random-seed=1"
# Guests have no /dev/shm, and the server should be idle between queries.
SETTINGS = """
listen_addresses = ''
unix_socket_directories = '/tmp'
dynamic_shared_memory_type = mmap
shared_buffers = 32MB
max_connections = 10
fsync = off
jit = off
autovacuum = off
bgwriter_delay = 10s
wal_writer_delay = 10s
checkpoint_timeout = 1d
max_wal_size = 4MB
"""
CREATE = f"""
    {BIN}/initdb --no-sync --locale=C --wal-segsize=1 --auth=trust -U postgres /tmp/postgres
    cat settings >>/tmp/postgres/postgresql.conf
    {BIN}/pg_ctl -D /tmp/postgres start
    {BIN}/pgbench {CONNECTION} --initialize --quiet
    {BIN}/pg_ctl -D /tmp/postgres stop
    busybox tar -c -f postgres.tar -C /tmp postgres"""


def database():
    """Made outside the guest, where it is quicker."""
    def create(directory):
        (directory / "settings").write_text(SETTINGS)
        (directory / "create").write_text(CREATE)
        (directory / "passwd").write_text(f"postgres::{UID}:{UID}::/tmp:/bin/sh\n")
        run_in_root(root, f"unshare --map-user={UID} --map-group={UID} --net bash -e create",
                    {"/work": directory, "/etc/passwd": directory / "passwd"})

    root = tools_root()
    version = [path.name for path in root.glob("usr/lib/postgresql/*")]
    return cached("postgres", [version, SETTINGS, CREATE], create) / "postgres.tar"


def serving(guest):
    shutil.copy(database(), guest.work)
    guest.run(f"""
        rm -rf postgres; busybox tar -x -f /work/postgres.tar; chown -R {UID}:{UID} postgres""")
    return guest.background(
        f"exec setpriv --reuid={UID} --regid={UID} --clear-groups {BIN}/postgres -D /tmp/postgres",
        until="grep 'ready to accept' $output")
