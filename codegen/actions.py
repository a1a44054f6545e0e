"""What the command line does: generate, or compare. Each gives the exit status."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import output
from .annotation_names import NameCheck
from .annotations_file import Annotations, extended, read_annotations
from .differences import differences, listing
from .errors import GeneratorError, raise_all
from .facts import Facts, load_facts
from .parse import parse_registry
from .render import Renderer
from .source import read_file, read_registry


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except GeneratorError as error:
        raise error.within(path) from None


def all_facts(annotations: Sequence[Path]) -> tuple[Facts, list[Annotations]]:
    facts = load_facts()
    files = [read_annotations(path, facts) for path in annotations]
    for added in files:
        facts = extended(facts, added)
    return facts, files


def generate(
    source: Path | None, annotations: Sequence[Path], out: Path | None, check: bool
) -> int:
    facts, files = all_facts(annotations)
    output.check_destination(out)
    path, content = read_registry(source, facts.pin)
    with reading(path):
        registry = parse_registry(content)
        faults = [fault for added in files for fault in NameCheck(registry, facts).faults(added)]
    raise_all(faults)
    with reading(path):
        targets = output.plan(Renderer(registry, facts), out)

    outdated = [(target, target.outdated()) for target in targets]
    for target, names in outdated:
        if check:
            for name in names:
                print(f"out of date: {target.folder / name}")
        else:
            if names:
                target.write()
            print(f"{target.folder}: {'written' if names else 'already up to date'}")
    return int(check and any(names for _, names in outdated))


def diff(old: Path, new: Path, annotations: Sequence[Path]) -> int:
    facts, _ = all_facts(annotations)
    listings = []
    for path, named_by in ((old, "OLD"), (new, "NEW")):
        content = read_file(path, named_by)
        with reading(path):
            listings.append(listing(parse_registry(content), facts))
    if text := differences(*listings):
        print(text)
    return int(bool(text))
