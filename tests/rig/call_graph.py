"""The deepest use of the stack under a function, from the files of GCC's -fcallgraph-info=su."""

import re
from collections import defaultdict
from pathlib import Path

from .cache import RigError


class CallGraph:
    """Functions that were compiled elsewhere count as 0 bytes."""

    def __init__(self, directory):
        text = "".join(path.read_text() for path in Path(directory).rglob("*.ci"))
        self.frames, self.callees = {}, defaultdict(set)
        for name, size, kind in re.findall(r'title: "(.*?)".*\\n(\d+) bytes \((.*?)\)', text):
            if kind == "dynamic":
                raise RigError(f"the frame of {name} has no bound")
            self.frames[name] = int(size)
        for caller, callee in re.findall(r'sourcename: "(.*?)" targetname: "(.*?)"', text):
            self.callees[caller].add(callee)

    def depth(self, function, callers=()):
        if function in callers:
            raise RigError(f"recursion: {' > '.join((*callers, function))}")
        return self.frames.get(function, 0) + max(
            (self.depth(callee, (*callers, function)) for callee in self.callees[function]),
            default=0)
