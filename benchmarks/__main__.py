import itertools
import platform

import clobj

from . import imports, launches, transfers
from .peer import pyopencl

queue = clobj.Queue()
print(f"{queue.device.name} ({queue.device.platform.name})")
print(f"Python {platform.python_version()}, PyOpenCL {pyopencl.VERSION_TEXT}\n")
print("| Work | Ours | PyOpenCL | Ratio |\n|---|---|---|---|")
for row in itertools.chain(launches.rows(queue), transfers.rows(queue), imports.rows()):
    print(row, flush=True)
