"""A 3 x 3 box blur of an RGBA picture, with a sampler that repeats the edge."""

import numpy as np

import clobj

SOURCE = """
kernel void blur(read_only image2d_t picture, sampler_t edges, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += read_imagef(picture, edges, at + (int2)(x, y));
    write_imagef(out, at, sum / 9);
}"""
HEIGHT, WIDTH = 24, 32

queue = clobj.Queue()
pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
picture = clobj.Image.from_array(queue, pixels, normalized=True)
out = clobj.Image(queue.context, (HEIGHT, WIDTH), np.uint8, channels=4, normalized=True)
edges = clobj.Sampler(queue.context, addressing="clamp_to_edge")
# Shapes are in NumPy's order, but the global size is in the kernel's: x first.
clobj.Program(queue.context, SOURCE).build().blur(queue, (WIDTH, HEIGHT), picture, edges, out)

padded = np.pad(pixels, [(1, 1), (1, 1), (0, 0)], mode="edge")
windows = [padded[y : y + HEIGHT, x : x + WIDTH] for y in range(3) for x in range(3)]
np.testing.assert_allclose(out.numpy(queue), np.mean(windows, axis=0), atol=1)
print(f"the blur is right on {queue.device.name}")
