"""A library and a kernel that share a header, compiled apart and then linked."""

import numpy as np

import clobj

HEADERS = {"shapes.h": "typedef struct { float width, height; } box;\nfloat area(box b);"}
LIBRARY = """
#include "shapes.h"
float area(box b) { return b.width * b.height; }"""
MAIN = """
#include "shapes.h"
kernel void areas(global const box *boxes, global float *out) {
    size_t i = get_global_id(0);
    out[i] = area(boxes[i]);
}"""

queue = clobj.Queue()
context = queue.context
shapes, main = (clobj.Program(context, text).compile(headers=HEADERS) for text in (LIBRARY, MAIN))
program = clobj.link(context, [main, clobj.link(context, [shapes], library=True)])

box = clobj.struct("box", [("width", "float"), ("height", "float")])
boxes = clobj.array(queue, [(1, 2), (3, 4), (5, 6)], box)
out = clobj.empty(queue, len(boxes), np.float32)
program.areas(queue, len(boxes), boxes, out)

np.testing.assert_array_equal(out.numpy(), [2, 12, 30])
print(f"the linked program is right on {queue.device.name}")
