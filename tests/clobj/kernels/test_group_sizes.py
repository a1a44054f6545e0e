"""Work-groups that a driver's own reports, or its own choice, would get wrong."""

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import unwrap

from ...drivers import cannot_run, output_of
from ..support import CHILD, build

SIZE = "kernel void k(global int *a) { a[get_global_id(0)] = get_local_size(0); }"


def test_a_small_kernel_runs_in_the_devices_largest_work_group(queue):
    size = min(queue.device.max_work_group_size, queue.device.max_work_item_sizes[0])
    kernel, data = build(queue.context, SIZE).k, clobj.zeros(queue, size, "i4")
    for _ in range(2):
        kernel(queue, size, data, local_size=size)
    assert set(data.numpy()) == {size}
    with pytest.raises(ValueError, match=f"takes 1 to {queue.device.max_work_group_size}"):
        kernel(queue, (size, 2), data, local_size=(queue.device.max_work_group_size, 2))


def test_a_work_group_that_needs_too_many_registers_is_explained(queue):
    if not unwrap(queue.context).quirks.understates_groups:
        cannot_run("this driver reports each kernel's true limit")
    lanes = range(200)
    source = f"""kernel void k(global float *a, int n) {{
        {"".join(f"float x{i} = a[{i}];" for i in lanes)}
        while (n--) {{ {"".join(f"x{i} += x{(i + 7) % 200} * x{i};" for i in lanes)} }}
        a[256 + get_global_id(0)] = 1 {"".join(f"+ x{i}" for i in lanes)};
    }}"""
    kernel, data = build(queue.context, source).k, clobj.zeros(queue, 256 + 1024, "f4")
    for wait_for in (None, None, [queue.marker()] * 9):
        with pytest.raises(ValueError, match=r"kernel k: local_size \(1024,\).*registers.*256"):
            kernel(queue, 1024, data, 2, local_size=1024, wait_for=wait_for)
    kernel(queue, 1024, data, 2, local_size=256)
    assert set(data[256:].numpy()) == {np.float32(1)}


@pytest.mark.parametrize("first", ["pass", "import clraw; clraw.loading_report()"])
def test_large_private_arrays_do_not_overflow_a_drivers_stack(device, first):
    if unwrap(clobj.Queue(device=device).context).quirks.serial:
        cannot_run("this driver is too slow for that much work")
    code = """
        source = '''kernel void k(global int *out, int n) {
            int table[N], id = get_global_id(0) + get_global_id(1) * get_global_size(0);
            for (int i = 0; i < N; i++) table[i] = i * n + id;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[id] = table[(out[id] + n) % N];
        }'''
        for words, size in [(512, 65536), (2048, (128, 128)), (4096, 2048)]:
            out = clobj.zeros(queue, np.prod(size), "i4")
            kernel = clobj.Program(context, source).build(defines={"N": words}).k
            largest = 2 ** min(kernel.work_group_size().bit_length() - 1, 11)
            local = largest if size == 2048 else None
            kernel(queue, size, out, 3, local_size=local)
            print((out.numpy() == np.arange(out.size) + 9).all())
    """
    assert output_of(first, CHILD, code).split() == ["True"] * 3
