"""Included files: finding them, and reading them as people save them."""

import os
import re
import tempfile

import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._compiler import options
from clobj._compiler.includes import DEEPEST, find_includes, scan

from ...drivers import IS_WINDOWS, cannot_run, not_on_windows, only_on_windows
from ..kernels.test_programs import BAD, USES_N, build_error, result_of
from ..support import build

SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def slashed(message):
    """On Windows a compiler's paths have both kinds of separator."""
    return str(message).replace(os.sep, "/")


@pytest.mark.parametrize(
    "text",
    [
        '#include "a.h"',
        "\f # \tinclude<a.h> // why",
        '/* x */ %: /* y\n */ include /**/ "a.h"',
        '#\\\nin\\  \nclude "a\\\n.h"',
        '/*\n// */ #include "a.h"',
        'char *s = "# /*";\n#include "a.h"\n/* */',
        '// #include OLD\n#include "a.h"\n#define important 1',
    ],
)
def test_a_directive_is_found_however_it_is_written(text):
    assert scan(text) == (["a.h"], True)


@pytest.mark.parametrize(
    "text",
    [
        "#include NAME",
        "#include_next <a.h>",
        '#import "a.h"',
        '#embed "a.bin"',
        '??=include "a.h"',
        '#inc??/\nlude "a.h"',
        '#\\u00a0include "a.h"',
        '#if __has_include("a.h")',
        "__TI\\\nME__",
        "__DATE__",
        "__TIMESTAMP__",
        'asm(".incbin \\"a.bin\\"");',
    ],
)
def test_what_a_scan_cannot_follow_is_a_doubt(text):
    assert scan(text)[1] is False


def test_a_survey_ends_on_cycles(tmp_path):
    text = f'#pragma once\n#include "../{tmp_path.name}/a.h"\n#include "./a.h"'
    (tmp_path / "a.h").write_text(text)
    found = find_includes(['#include "a.h"'], [str(tmp_path)])
    assert (list(found.files), found.is_complete) == ([str(tmp_path.resolve() / "a.h")], True)


@not_on_windows("Windows has no pipes among its files")
def test_a_survey_leaves_a_pipe_alone(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    assert not find_includes(['#include "pipe.h"'], [str(tmp_path)]).is_complete


def test_a_backslash_in_a_name_is_followed_only_on_windows():
    names = [r"C:\dir\x.h", r"new\table.h"]
    found = scan('#include "{}"\n#include <{}>'.format(*names))
    assert found == ((names, True) if IS_WINDOWS else ([], False))


@only_on_windows
def test_a_header_that_is_named_with_backslashes_is_watched(queue, tmp_path):
    (header := tmp_path / "users" / "n.h").parent.mkdir()
    source = f'#include "{header}"\n{USES_N}'
    for number, encoding in enumerate(["utf-8", "utf-8", "utf-16"]):
        header.write_text(f"#define N {number}\n", encoding)
        assert result_of(queue, build(queue.context, source)) == number
    assert list(find_includes([source], []).files) == [str(header.resolve())]


@pytest.mark.parametrize("has_short_names", [True, False] if IS_WINDOWS else [True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_home_with_a_space_and_an_accent(queue, tmp_path, monkeypatch, has_short_names, encoding):
    """On Windows the temporary folder is in it too, and its owner may make no links."""
    (home := tmp_path / "José Silva" / "Temp").mkdir(parents=True)
    if IS_WINDOWS:
        monkeypatch.setattr(tempfile, "tempdir", str(home))
        monkeypatch.delattr(os, "symlink")
    if not has_short_names:
        monkeypatch.setattr(options, "short_name", str)
    source, header = home.with_name("k.cl"), home.with_name("n.h")
    source.write_text(f'#include "n.h"\n{USES_N}')
    header.write_text("#define N 7\n", encoding)
    assert result_of(queue, build(queue.context, source)) == 7
    header.write_text("#error wrong\n", encoding)
    assert f"{header.as_posix()}:1:2:" in slashed(build_error(queue.context, source))


@pytest.mark.parametrize("names", [["BOM", "Latin-1", "CRLF", "CR", "no final newline"], SAVINGS])
def test_headers_give_the_same_however_they_were_saved(queue, tmp_path, names):
    folder, shared = tmp_path / "my kernels é", tmp_path / "shared à"
    for each in (folder, shared):
        each.mkdir()
    lines = "".join(f'#include "../shared à/{name}.h"\n' for name in names)
    (folder / "all é.h").write_text(lines, "utf-8")
    total = " + ".join(f"N{index}" for index in range(len(names)))
    (folder / "k.cl").write_text(f'#include "all é.h"\n#define N {total}\n{USES_N}', "utf-8")

    def save(last_line):
        for index, name in enumerate(names):
            text = f"#define N{index} \\\n 1\n// café\n{last_line}\n"
            (shared / f"{name}.h").write_bytes(SAVINGS[name](text))

    save("// the end")
    assert result_of(queue, build(queue.context, folder / "k.cl")) == len(names)
    save("#error wrong")
    message = slashed(build_error(queue.context, folder / "k.cl"))
    for name in names:
        assert f"{folder.as_posix()}/../shared à/{name}.h:4:2:" in message
    assert message.count("#error wrong") == len(names)
    assert "clobj-" not in message


def test_a_wide_header_may_include_by_a_macro_and_is_named_in_errors(context, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/wide.h").write_text('#define H "bad.h"\n#include H\n', "utf-16")
    (tmp_path / "sub/bad.h").write_text(BAD)
    error = build_error(context, '#include "sub/wide.h"', include_dirs=tmp_path)
    assert f"{tmp_path.as_posix()}/sub/bad.h:3:14:" in slashed(error)


def test_a_wide_header_may_be_in_the_working_directory_or_named_in_full(
    queue, tmp_path, monkeypatch
):
    if unwrap(queue.context).quirks.logs_only_failures:
        cannot_run("the driver gives no warnings")
    monkeypatch.chdir(tmp_path)
    folder = tmp_path.as_posix()
    (tmp_path / "full.h").write_text("#define M 3\n#warning careful\n", "utf-16")
    (tmp_path / "n.h").write_text(f'#include "{folder}/full.h"\n#define N M + 4\n', "utf-16")
    # PoCL's own cache would repeat the log of an earlier run of the same code.
    source = f'#include "n.h"\nconstant char where[] = "{folder}";\n{USES_N}'
    for _ in range(2):  # the second may come from the cache
        with pytest.warns(clobj.BuildWarning, match="careful") as caught:
            program = build(queue.context, source)
        assert re.search(f"(^| ){re.escape(folder)}/full.h:2:2:", slashed(caught[0].message))
        assert (result_of(queue, program), program.source) == (7, source)
        assert program.k.info(cl.CL_KERNEL_ARG_NAME, subject=0) == "out"


def test_includes_nest_as_deep_as_the_limit(queue, tmp_path):
    for depth in range(DEEPEST):
        (tmp_path / f"{depth}.h").write_text(f'#include "{depth + 1}.h"\n')
    (tmp_path / f"{DEEPEST}.h").write_text("#define N 7\n")
    program = build(queue.context, f'#include "1.h"\n{USES_N}', include_dirs=tmp_path)
    assert result_of(queue, program) == 7
    with pytest.raises(clobj.BuildError, match=f"more than 190 deep, at .*[^0-9]{DEEPEST}.h"):
        build(queue.context, f'#include "0.h"\n{USES_N}', include_dirs=tmp_path)


def test_a_header_that_includes_itself_is_an_error(context, tmp_path):
    (tmp_path / "self.h").write_text('#include "self.h"\n' * 2)
    error = build_error(context, '#include "self.h"', include_dirs=tmp_path)
    assert "nested too deeply" in str(error)
    (tmp_path / "self.h").write_text('#include "other.h"\n' * 2)
    (tmp_path / "other.h").write_text('#include "self.h"\n')
    error = build_error(context, '#include "self.h"', include_dirs=tmp_path)
    assert "other.h leads back to itself; give it an include guard" in str(error)
    (tmp_path / "other.h").write_text('#pragma once\n#include "self.h"\n')
    assert "k" in build(
        context, '#include "self.h"\nkernel void k(int n) {}', include_dirs=tmp_path
    )
