"""One job split over the parts of a device, each with a queue of its own."""

import numpy as np

import clobj

SOURCE = "kernel void square(global int *a) { size_t i = get_global_id(0); a[i] *= a[i]; }"

device = clobj.default_device()
try:
    parts = device.partition_equally(max(device.max_compute_units // 2, 1))
except clobj.CLError as error:
    print(f"{error}; using all of it")
    parts = [device]

context = clobj.Context(parts)
program = clobj.Program(context, SOURCE).build()
numbers = np.arange(4096, dtype=np.int32)
shares = [
    clobj.array(clobj.Queue(context, part), share)
    for part, share in zip(parts, np.array_split(numbers, len(parts)), strict=True)
]
clobj.wait([program.square(share.queue, share.size, share) for share in shares])

np.testing.assert_array_equal(np.concatenate([share.numpy() for share in shares]), numbers**2)
print(f"the work of {len(parts)} parts of {device.name} is right")
