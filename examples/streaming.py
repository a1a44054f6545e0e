"""Double buffering with asyncio: while one chunk is computed, the other is being moved."""

import asyncio
from collections.abc import Iterator

import numpy as np

import clobj

SOURCE = "kernel void triple(global float *a) { a[get_global_id(0)] *= 3; }"
CHUNKS, CHUNK_SIZE = 8, 4096

context = clobj.Context()
program = clobj.Program(context, SOURCE).build()
stream = np.arange(CHUNKS * CHUNK_SIZE, dtype=np.float32).reshape(CHUNKS, CHUNK_SIZE)
results = np.empty_like(stream)


async def lane(chunks: Iterator[int]) -> None:
    queue = clobj.Queue(context)
    data = clobj.empty(queue, CHUNK_SIZE, np.float32)
    for index in chunks:
        queue.write(data, stream[index], blocking=False)
        program.triple(queue, CHUNK_SIZE, data)
        await queue.read(data, results[index], blocking=False)


async def main() -> None:
    chunks = iter(range(CHUNKS))  # shared, so each lane takes the next one that is free
    await asyncio.gather(lane(chunks), lane(chunks))


asyncio.run(main())
np.testing.assert_array_equal(results, 3 * stream)
print(f"the stream is right on {context.devices[0].name}")
