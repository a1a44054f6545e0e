"""Notices what is copied to the host."""

from contextlib import contextmanager
from unittest import mock

import clobj


@contextmanager
def bytes_read():
    """A list that gets the size of each read from a device."""
    sizes, real = [], clobj.Queue.read

    def read(self, memory, host, **options):
        sizes.append(host.nbytes)
        return real(self, memory, host, **options)

    with mock.patch.object(clobj.Queue, "read", read):
        yield sizes
