"""Debian's redis, serving on a guest's loopback."""

SERVER = "/tmp/bin/redis-server"


def serving(guest):
    guest.run(f"cp -u /usr/bin/redis-server {SERVER}")
    return guest.background(f"{SERVER} --save ''", until="grep 'Ready to accept' $output")
