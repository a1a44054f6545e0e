"""cl.xml as editors save it, and the limits on what is read."""

import tracemalloc

import pytest

from codegen import source
from codegen.cli import main
from codegen.document import MAX_DEPTH
from codegen.errors import GeneratorError
from codegen.parse import MAX_CHARACTERS, MAX_PARTS, parse_registry

from .registries import SMALL, command_xml, small_with


def declaring(text, encoding):
    return text.replace('encoding="UTF-8"', f'encoding="{encoding}"')


def commented(text):
    return text.replace("<types>", "<types><!-- déjà vu © --><comment>à la Müller</comment>")


SAVINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: declaring(text, "UTF-16").encode("utf-16"),
    "UTF-16, declared as UTF-8": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-8, declared as UTF-16": lambda text: declaring(text, "UTF-16").encode(),
    "Latin-1": lambda text: declaring(commented(text), "ISO-8859-1").encode("latin-1", "replace"),
    "Latin-1, declared as UTF-8": lambda text: commented(text).encode("latin-1", "replace"),
    "no final newline": lambda text: text.rstrip().encode(),
}
savings = pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    out = tmp_path_factory.mktemp("généré ici")
    assert main(["--registry", str(SMALL), "--out", str(out)]) == 0
    return out


@savings
def test_the_way_a_registry_was_saved_changes_no_byte(generated, tmp_path, save):
    path = tmp_path / "mes données" / "my régistry.xml"
    path.parent.mkdir()
    path.write_bytes(save(SMALL.read_text("utf-8")))
    assert main(["--registry", str(path), "--out", str(generated), "--check"]) == 0


@pytest.fixture(scope="module")
def real(registry_path):
    return registry_path.read_text(encoding="utf-8"), parse_registry(registry_path.read_bytes())


@savings
def test_the_way_the_real_registry_was_saved_changes_nothing(real, save):
    text, clean = real
    assert parse_registry(save(text)) == clean


@savings
@pytest.mark.parametrize("fault", [command_xml("cl_uint 1st"), "<command></commando>"])
def test_an_error_has_the_same_line_however_the_file_was_saved(save, fault):
    text = small_with(commands=fault)
    line = text[: text.index(fault)].count("\n") + 1
    with pytest.raises(GeneratorError, match=rf"line {line}\b"):
        parse_registry(save(text))


def test_lines_are_counted_past_65535():
    text = small_with(commands="\n" * 70_000 + "<command>\n<proto>?</proto></command>")
    line = text[: text.index("<command>\n<proto>?")].count("\n") + 1
    with pytest.raises(GeneratorError, match=rf"line ({line}|{line + 1}):"):
        parse_registry(text.encode())


def nested(depth):
    return small_with(types="<a>" * (depth - 2) + "</a>" * (depth - 2))


def with_parameters(count):
    return small_with(commands=command_xml(*(f"cl_uint p{index}" for index in range(count))))


def with_members(count):
    members = "".join(f"<member>cl_uint m{index}</member>" for index in range(count))
    return small_with(types=f'<type category="struct" name="cl_wide">{members}</type>')


def with_declaration(length):
    return small_with(commands=command_xml("cl_uint p".ljust(length, "p")))


def with_value(length):
    value = "1".ljust(length)
    return SMALL.read_text("utf-8").replace('value="0x0901"', f'value="{value}"')


@pytest.mark.parametrize(
    ("registry", "limit"),
    [
        (nested, MAX_DEPTH),
        (with_parameters, MAX_PARTS),
        (with_members, MAX_PARTS),
        (with_declaration, MAX_CHARACTERS),
        (with_value, MAX_CHARACTERS),
    ],
)
def test_a_limit_is_exact_and_is_named(registry, limit):
    assert "clGetPlatformIDs" in parse_registry(registry(limit).encode()).commands
    for size in (limit + 1, limit * 100):
        with pytest.raises(GeneratorError, match=rf"(over|at most) {limit} "):
            parse_registry(registry(size).encode())


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.xml"
    with path.open("wb") as file:
        file.truncate(2**28)  # not more, since Windows writes it out
    tracemalloc.start()
    try:
        with pytest.raises(GeneratorError, match="over 64 MiB"):
            source.read_file(path, "--registry")
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


@savings
def test_entities_that_would_fill_the_memory_are_never_expanded(save):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(20))
    doctype = f'<!-- first -->\n<!DOCTYPE registry [<!ENTITY e0 "ha">{entities}]>'
    text = SMALL.read_text("utf-8").replace("<registry>", f'{doctype}<registry name="&e20;">&e20;')
    with pytest.raises(GeneratorError, match="DOCTYPE"):
        parse_registry(save(text))


def test_a_comment_may_speak_of_a_doctype():
    text = SMALL.read_text("utf-8").replace("<registry>", "<!-- no <!DOCTYPE here --><registry>")
    assert parse_registry(text.encode()) == parse_registry(SMALL.read_bytes())
