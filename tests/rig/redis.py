"""Debian's redis, serving on a guest's loopback."""

import re

from .cache import run
from .tools import tools_root

SERVER = "/tmp/bin/redis-server"
LOAD = "redis-benchmark -q -t set,get -c 8 -n 1000000000"


def serving(guest):
    guest.run(f"cp -u /usr/bin/redis-server {SERVER}")
    return guest.background(f"{SERVER} --save ''", until="grep 'Ready to accept' $output")


def returns_from_libraries():
    """The addresses in redis that follow a call into the PLT."""
    code = run("objdump", "--disassemble", "--no-show-raw-insn",
               tools_root() / "usr/bin/redis-check-rdb")
    return {int(address, 16) for address in re.findall(r"call .*@plt>\n *(\w+):", code)}
