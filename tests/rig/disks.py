"""Files for a guest that lacks 9p: its root is an ext4 image, and /work travels as archives."""

import tarfile

from .cache import cached, run

MODULES = ["virtio_pci", "virtio_blk", "ext4"]
SPARE_MIB = 256
ARCHIVE_BYTES = 2 << 30


def root_image(root):
    def build(directory):
        size = int(run("du", "--summarize", "--block-size=1M", root).split()[0])
        run("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum", "-d", root,
            directory / "root.img", f"{size + size // 5 + SPARE_MIB}M")

    return cached(f"disk-{root.name}", [root, root.stat().st_mtime_ns], build) / "root.img"


class Courier:
    """Before a command it sends what has changed in `work`, and after it takes the same back."""

    def __init__(self, work, disk):
        self.work, self.disk = work, disk
        self.known = {}
        with open(disk, "wb") as file:
            file.truncate(ARCHIVE_BYTES)

    def snapshot(self):
        return {path: (stat.st_ctime_ns, stat.st_size) for path in self.work.rglob("*")
                if not path.is_socket() and (stat := path.lstat())}

    def send(self):
        """Returns the number of records, as the guest's tar would read the whole disk."""
        known, self.known = self.known, self.snapshot()
        with open(self.disk, "r+b") as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for path, state in self.known.items():
                    if known.get(path) != state or path.name == "command":
                        archive.add(path, path.relative_to(self.work), recursive=False)
            return file.tell() // tarfile.RECORDSIZE

    def receive(self):
        run("tar", "--extract", "--no-same-owner", "--file", self.disk, "--directory", self.work)
        self.known = self.snapshot()
