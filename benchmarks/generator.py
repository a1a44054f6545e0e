"""The generator's time and memory, on cl.xml and on registries several times as large.

Run `python -m benchmarks.generator`. It finds cl.xml as the generator does.
"""

import copy
import multiprocessing
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from lxml import etree

from codegen.facts import Facts, Table, load_facts
from codegen.parse import parse_registry
from codegen.render import Renderer
from codegen.source import read_registry

from .measure import confirm

FACTORS = (1, 10)
REPEATS = 2
COPY = re.compile(r"_copy\d+$")


class SharedFacts(Facts):
    """Gives each copy of a command the annotations of the original."""

    def about_parameters(self, command: str) -> dict[str, Table]:
        return super().about_parameters(COPY.sub("", command))


def enlarged(content: bytes, factor: int) -> bytes:
    """With `factor` times the commands, constants, extensions, typedefs and plain structs."""
    root = etree.fromstring(content)
    typedefs = [each for each in root.iterfind("types/type") if "typedef" in (each.text or "")]
    structs = [
        each
        for each in root.iterfind("types/type[@category='struct']")
        if b"*" not in etree.tostring(each)  # a pointer in a struct would need an annotation
    ]
    others = ("enums", "commands/command", "feature", "extensions/extension")
    for original in typedefs + structs + [each for path in others for each in root.findall(path)]:
        for number in range(1, factor):
            twin = copy.deepcopy(original)
            original.addnext(twin)
            for name in twin.findall("name") + twin.findall("proto/name"):
                name.text = f"{name.text}_copy{number}"
            for named in (twin, *twin.iter("enum", "command")):
                if text := named.get("name"):
                    named.set("name", f"{text.strip()}_copy{number}")
    return etree.tostring(root)


def peak_mib() -> float:
    unit = 1 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def generate(content: bytes) -> tuple[float, float, int]:
    """Processor seconds, the growth of peak memory, and the commands that were written."""
    facts = SharedFacts(**vars(load_facts()))
    memory, start = peak_mib(), time.process_time()
    files = Renderer(parse_registry(content), facts).clraw_files()
    seconds = time.process_time() - start
    return seconds, peak_mib() - memory, sum(text.count("\ndef cl") for text in files.values())


def main() -> None:
    content = read_registry(None, load_facts().pin)[1]
    commands = len(parse_registry(content).commands)
    print("| Registry | Commands | Time | Memory | Time a command | Memory a command |")
    print("|---|---|---|---|---|---|")
    # A server that is forked from while small, since a child inherits its parent's peak.
    context = multiprocessing.get_context("forkserver")
    costs = []
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for factor in FACTORS:
            registry = enlarged(content, factor)
            seconds, mib, written = min(pool.map(generate, [registry] * REPEATS))
            confirm(written == factor * commands, f"only {written} commands were written")
            print(
                f"| {len(registry) / 2**20:.1f} MiB | {written} | {seconds:.2f} s | {mib:.0f} MiB"
                f" | {seconds / written * 1000:.2f} ms | {mib / written * 1024:.0f} KiB |",
                flush=True,
            )
            costs.append((seconds / written, mib / written))
    # Were it quadratic, the factor would be 10.
    if any(large > 2 * small for small, large in zip(costs[0], costs[-1], strict=True)):
        raise SystemExit("the cost of a command has more than doubled, so generation is not linear")


if __name__ == "__main__":
    main()
