"""The command line, and where it reads and writes."""

import functools
import hashlib
import http.server
import threading

import pytest

from codegen import output, source
from codegen.cli import main
from codegen.errors import GeneratorError
from codegen.facts import Pin

from .registries import SMALL, command_xml, small_with

CONTENT = SMALL.read_bytes()


def generate(registry, out, *more):
    return main(["--registry", str(registry), "--out", str(out), *more])


def test_check_names_what_is_out_of_date_and_writes_nothing(tmp_path, capsys):
    assert generate(SMALL, tmp_path) == generate(SMALL, tmp_path, "--check") == 0
    generated = tmp_path / "clraw" / "generated"
    (generated / "constants.py").write_text("edited")
    (generated / "types.py").unlink()
    (generated / "leftover.py").write_text("")
    (tmp_path / "clraw" / "notes.txt").write_text("mine")
    before = output.read_tree(tmp_path)
    capsys.readouterr()

    assert generate(SMALL, tmp_path, "--check") == 1
    named = [line.rpartition("generated")[2][1:] for line in capsys.readouterr().out.splitlines()]
    assert named == ["constants.py", "leftover.py", "types.py"]
    assert output.read_tree(tmp_path) == before

    assert generate(SMALL, tmp_path) == generate(SMALL, tmp_path, "--check") == 0
    assert (tmp_path / "clraw" / "notes.txt").read_text() == "mine"
    assert [path.name for path in tmp_path.iterdir()] == ["clraw"]


def test_without_out_it_rewrites_generated_from_the_variable(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "RUNTIME", tmp_path / "clraw")
    monkeypatch.setenv("CLRAW_REGISTRY", str(SMALL))
    assert [main(["--check"]), main([]), main(["--check"])] == [1, 0, 0]
    assert [path.name for path in (tmp_path / "clraw").iterdir()] == ["generated"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"", "not XML"),
        (CONTENT[: len(CONTENT) // 2], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not XML"),
        (b"404: Not Found", "not XML"),
        (b"<html><body/></html>", "not an OpenCL registry"),
        (CONTENT.replace(b"clGet", b"vkGet"), "not an OpenCL registry"),
        (CONTENT.replace(b"CL_SUCCESS", b"CL_FINE"), "lacks CL_SUCCESS"),
        (b"<registry>" + b"<a>" * 5000 + b"</a>" * 5000 + b"</registry>", "nested"),
        (small_with(commands=command_xml("void* thing")).encode(), "thing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_registry_gets_one_line_and_leaves_the_output_whole(tmp_path, capsys, content, words):
    registry, out = tmp_path / "bad.xml", tmp_path / "out"
    assert generate(SMALL, out) == 0
    before = output.read_tree(out)
    if content is not None:
        registry.write_bytes(content)

    assert generate(registry, out) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(registry) in line
    assert words in line
    assert output.read_tree(out) == before


def test_entities_are_not_read(tmp_path, capsys):
    secret = tmp_path / "secret.txt"
    secret.write_text("CL_SECRET")
    doctype = f'<!DOCTYPE registry [<!ENTITY e SYSTEM "{secret.as_uri()}">]><registry>'
    text = small_with(types='<type category="define">#define &e; 1</type>')
    (tmp_path / "cl.xml").write_text(text.replace("<registry>", doctype))
    assert generate(tmp_path / "cl.xml", tmp_path / "out") == 2
    error = capsys.readouterr().err
    assert "DOCTYPE" in error
    assert "CL_SECRET" not in error


def test_someone_elses_folder_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "clraw").mkdir()
    (tmp_path / "clraw" / "__init__.py").write_text("mine")
    assert generate(SMALL, tmp_path) == 2
    assert "not a clraw package" in capsys.readouterr().err
    assert output.read_tree(tmp_path) == {"clraw/__init__.py": b"mine"}


def test_a_full_disk_leaves_the_output_whole(tmp_path, monkeypatch):
    assert generate(SMALL, tmp_path) == 0
    (tmp_path / "clraw" / "generated" / "types.py").write_text("edited")
    before = output.read_tree(tmp_path)
    write, allowed = type(tmp_path).write_bytes, iter(range(5))

    def write_a_few(path, content):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(type(tmp_path), "write_bytes", write_a_few)
    assert generate(SMALL, tmp_path) == 2
    assert output.read_tree(tmp_path) == before


@pytest.fixture
def pin(tmp_path, monkeypatch):
    """A pin whose file is served from tmp_path/served, with an empty cache."""
    served = tmp_path / "served"
    served.mkdir()
    (served / "cl.xml").write_bytes(CONTENT)
    monkeypatch.delenv("CLRAW_REGISTRY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(source, "cache_folder", lambda: tmp_path / "cache")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/cl.xml"
        yield Pin("v9", url, hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_the_download_is_cached_and_a_damaged_copy_is_replaced(tmp_path, pin):
    cached, content = source.read_registry(None, pin)
    cached.write_bytes(content[:-9])
    assert source.read_registry(None, pin) == (cached, CONTENT)
    (tmp_path / "served" / "cl.xml").unlink()
    assert source.read_registry(None, pin) == (cached, CONTENT)


def test_a_download_with_another_checksum_is_not_used(tmp_path, pin):
    (tmp_path / "served" / "cl.xml").write_bytes(CONTENT + b"\n")
    with pytest.raises(GeneratorError, match=pin.sha256):
        source.read_registry(None, pin)
    assert not (tmp_path / "cache").exists()


def test_a_failed_download_says_what_to_put_where(tmp_path, pin):
    (tmp_path / "served" / "cl.xml").unlink()
    with pytest.raises(GeneratorError) as caught:
        source.read_registry(None, pin)
    assert pin.url in str(caught.value)
    assert str(tmp_path / "cache" / "cl-v9.xml") in str(caught.value)
