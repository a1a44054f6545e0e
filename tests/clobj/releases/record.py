"""Records a release's public names and some of its pickles, for test_releases.py.

    PYTHONPATH=CHECKOUT python tests/clobj/releases/record.py

That writes a folder beside this file, named for the checkout's commit. It needs a device, and the
oldest NumPy that is supported: a newer one reads its pickles, but not the other way round.
"""

import inspect
import pickle
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import clobj
import clraw

NOT_MADE_DIRECTLY = (clobj.Device, clobj.Event, clobj.Mapping, clobj.Memory, clobj.Platform)
# Python calls these by position, so only that they exist matters.
OPERATORS = "array await bool contains copy deepcopy enter exit float getitem int iter len setitem"
NEUTRAL_FOLDER = b"/project/kernels"
SCALE = "kernel void scale(global int *data, int more) { data[get_global_id(0)] *= FACTOR + more; }"


def parameters_of(value):
    """As in a `def`, without annotations. Empty for what is not called."""
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(inspect.unwrap(getattr(function, "__func__", function))):
        return ""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def clobj_names():
    """Each public name and member, with its parameters."""
    names = {}
    for name in sorted(clobj.__all__):
        value = getattr(clobj, name)
        names[name] = "" if value in NOT_MADE_DIRECTLY else parameters_of(value)
        if inspect.isclass(value):
            fields = getattr(value, "__dataclass_fields__", ())
            for member in sorted({*dir(value), *fields} - set(dir(Exception))):
                if not member.startswith("_") or member == "__call__":
                    names[f"{name}.{member}"] = parameters_of(getattr(value, member, None))
                elif member.strip("_") in OPERATORS.split() and getattr(value, member):
                    names[f"{name}.{member}"] = ""
    return names


def without_signatures():
    """As on a driver that gives none. Only there does a kernel keep what `declare` says."""
    return clraw.testing.fail("clGetKernelArgInfo", clraw.CL_KERNEL_ARG_INFO_NOT_AVAILABLE)


def samples(folder):
    queue = clobj.Queue()
    context, grid = queue.context, np.arange(6, dtype=np.int32).reshape(2, 3)
    body = clobj.struct("body", [("id", "int"), ("position", "float3")])
    bodies = np.zeros(2, body.dtype)
    bodies["id"], bodies["position"]["z"] = (7, 8), (0.5, 1.5)

    (folder / "factor.h").write_text("#define FACTOR (BASE + 1)\n")
    (folder / "scale.cl").write_text(f'#include "factor.h"\n{SCALE}\n')
    built = clobj.Program(context, folder / "scale.cl").build(defines={"BASE": 2})
    compiled = clobj.Program(context, f'#include "named.h"\n{SCALE}')
    compiled.compile(headers={"named.h": "#define FACTOR 5"})
    with without_signatures():
        declared = clobj.link(context, compiled).scale.declare("global int *items, int extra")
    return {
        "array_c": clobj.array(queue, grid),
        "array_fortran": clobj.array(queue, grid, order="F"),
        "array_struct": clobj.array(queue, bodies),
        "array_0d": clobj.array(queue, np.float32(2.5)),
        "program_built": built,
        "program_unbuilt": clobj.Program(context, SCALE),
        "program_compiled": compiled,
        "program_linked": clobj.link(context, compiled),
        "kernel_plain": built.scale,
        "kernel_declared": declared,
    }


def main():
    if not np.__version__.startswith("1."):
        raise SystemExit("use NumPy 1.26.0, which cannot read the pickles of NumPy 2")
    checkout = Path(clobj.__file__).parents[1]
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=checkout)
    out = Path(__file__).with_name(commit.decode().strip())
    out.mkdir(exist_ok=True)
    (out / "clobj.txt").write_text("".join(f"{n}{p}\n" for n, p in clobj_names().items()))
    (out / "clraw.txt").write_text("".join(f"{name}\n" for name in sorted(clraw.__all__)))
    with tempfile.TemporaryDirectory() as folder:
        for name, value in samples(Path(folder)).items():
            # Protocol 0 does not store the length of a string, so a path can be replaced.
            content = pickle.dumps(value, protocol=0, fix_imports=False)
            (out / f"{name}.pickle").write_bytes(content.replace(folder.encode(), NEUTRAL_FOLDER))
    print(f"recorded {checkout} in {out}")


if __name__ == "__main__":
    main()
