"""Writes the fake driver's C source, and compiles it.

`python -m tests.fake.source CL_XML FILE.c` only writes it, for a compiler that runs elsewhere.
"""

import re
import subprocess
import sys
from pathlib import Path

from .prototypes import Api
from .uses import uses_of

HERE = Path(__file__).parent
ICD_HEADER = Path("/usr/include/CL/cl_icd.h")
FLAT_STRUCTS = ("cl_image_format", "cl_image_desc", "cl_buffer_region", "VAImageFormat")
LOOK_UPS = re.compile(r"clGetExtensionFunctionAddress.*|clIcdGetFunctionAddressForPlatformKHR")
# A loader and clraw act on these outputs.
REAL_OUTPUTS = {
    "platforms": "(void*)fake_objects",
    "num_platforms": "1",
    "clGetDeviceIDs.num_devices": "1",
}
# A callback's arguments, where any value of their type would not do.
CALLBACK_VALUES = {
    "errinfo": ('"caf\\xc3\\xa9 closed"', "see_text(errinfo, 0)"),
    "private_info": ('"a\\0b\\xff"', "see_bytes(private_info, 4)"),
    "cb": ("4", "SEE_NUMBER(cb)"),
    "num_svm_pointers": ("2", "SEE_NUMBER(num_svm_pointers)"),
    "svm_pointers": (
        "{(void*)8, (void*)UINTPTR_MAX}",
        "EACH(&svm_pointers[0], 2, SEE_ADDRESS(svm_pointers[i]))",
    ),
    "block": ("native_block", "see_bytes(block, native_size)"),
}


def see(api, c_type, value):
    """C that records one value."""
    if c_type in FLAT_STRUCTS:
        return f"see_{c_type}(&{value})"
    return f"SEE_NUMBER({value})" if api.limits(c_type) else f"SEE_ADDRESS({value})"


def make(api, c_type, value, *names):
    """C that writes one output, and records it."""
    known = next((REAL_OUTPUTS[name] for name in names if name in REAL_OUTPUTS), None)
    known = known or (api.is_handle(c_type) and "new_object()")
    written = f"{value} = {known}" if known else f"invent(&{value}, sizeof {value})"
    return f"{written}; {see(api, c_type, value)}"


def key(name):
    return f'SAY(",\\"{name}\\":");'


def opening(name):
    return f'SAY("{{\\"is\\":\\"{name}\\"");'


CLOSING = 'SAY("}\\n");'
UNLOCK = "pthread_mutex_unlock(&record_lock);"


def statement(api, prototype, parameter, use):
    """C that does all that the specification allows with one parameter, and records it."""
    name, c_type, (kind, extent, detail) = parameter.name, parameter.type, use
    names = (name, f"{prototype.name}.{name}")
    each, item = f"EACH({name}, {extent}, %s)", f"{name}[i]"
    length = f"{detail} ? ((const size_t*){detail})[i] : 0"
    match kind:
        case "number" | "handle":
            return see(api, c_type, name)
        case "named" | "user_data":
            return f"SEE_ADDRESS({name})"
        case "callback":
            return f"SEE_ADDRESS(kept_{prototype.name} = {name})"
        case "string":
            return f"see_text({name}, 0)"
        case "struct":
            return f"UNLESS_NULL({name}, see_{detail}({name}))"
        case "array":
            return each % see(api, c_type, item)
        case "properties":
            return f'EACH({name}, properties_length("{c_type}", {name}), SEE_NUMBER({item}))'
        case "texts":
            return each % f"see_text({item}, {length})"
        case "blocks":
            return each % f"see_memory({item}, {length})"
        case "addresses":
            return each % f"SEE_ADDRESS(((void**){name})[i])"
        case "offsets":
            copy = f"copy_native_arguments(args, cb_args, {extent}, {name});"
            return copy + each % f"SEE_ADDRESS((char*){item} - (char*)args)"
        case "configs":
            return each % f"see_config({item})"
        case "read" | "copied":
            return f"if ({detail or 0}) rewrite({name}, {extent}); see_memory({name}, {extent})"
        case "written":
            return f"if ({name}) invent({name}, {extent}); see_memory({name}, {extent})"
        case "output":
            return f"UNLESS_NULL({name}, {make(api, c_type, f'*{name}', *names)})"
        case "outputs":
            return each % make(api, c_type, item, *names)
        case "errcode":
            return f"UNLESS_NULL({name}, *{name} = code; SEE_NUMBER(code))"
        case "query":
            first = prototype.parameters[0]
            subject = first.name if api.is_handle(first.type) else "NULL"
            rest = "param_name, param_value_size, param_value, param_value_size_ret"
            return f'code = query("{prototype.name}", {subject}, {rest})'
        case "query_size":
            return f"UNLESS_NULL({name}, SEE_NUMBER(*{name}))"
    raise AssertionError(kind)


def callback_lines(api, prototype, callback):
    """`call_back_<command>` calls what the command was last given, on a thread of the driver's."""
    name = prototype.name
    yield f"static {callback.text.replace(callback.name, f'kept_{name}')};"
    yield f"static void* user_data_{name};"
    yield f"static void* run_{name}(void* unused) {{ {opening('callback')}"
    for argument in callback.callback:
        if argument.name == "user_data":
            yield f"void* user_data = user_data_{name};"
        elif argument.name in CALLBACK_VALUES:
            value, seen = CALLBACK_VALUES[argument.name]
            yield f"{argument.text} = {value}; {key(argument.name)} {seen};"
        else:
            made = make(api, argument.type, argument.name)
            yield f"{argument.text}; {key(argument.name)} {made};"
    yield f"{CLOSING} kept_{name}({', '.join(each.name for each in callback.callback)});"
    yield "return NULL; }"
    yield f"void call_back_{name}(void) {{ on_another_thread(run_{name}); }}"


def command_lines(api, prototype):
    uses, result = uses_of(api, prototype.name), prototype.result
    callbacks = [parameter for parameter in prototype.parameters if parameter.callback]
    for callback in callbacks:
        yield from callback_lines(api, prototype, callback)
    yield f"{result.text}({', '.join(each.text for each in prototype.parameters) or 'void'}) {{"
    yield "pthread_mutex_lock(&record_lock);"
    yield f"cl_int code = fake_code; {opening(prototype.name)}"
    for parameter in prototype.parameters:
        yield f"{key(parameter.name)} {statement(api, prototype, parameter, uses[parameter.name])};"
    if callbacks and "user_data" in uses:
        yield f"user_data_{prototype.name} = user_data;"
    if (result.type, result.stars) == ("void", 0):
        yield f"{CLOSING} {UNLOCK} }}"
        return
    yield f"{result.text.replace(result.name, 'result')}; {key('result')}"
    if result.type == "cl_int":
        yield "result = code; SEE_NUMBER(result);"
    elif LOOK_UPS.fullmatch(prototype.name):
        yield "result = look_up(func_name); SEE_ADDRESS(result);"
    else:
        made = make(api, result.type, "result")
        yield f"if (code) SEE_ADDRESS(result = 0); else {{ {made}; }}"
    yield f"{CLOSING} {UNLOCK} return result; }}"


def struct_recorder(api, struct):
    yield f"static void see_{struct}(const {struct}* s) {{ {opening(struct)}"
    for field in api.fields(struct):
        value = f"s->{field.name}"
        if field.text.endswith("]"):
            count = f"sizeof {value} / sizeof *{value}"
            yield f"{key(field.name)} EACH(&{value}[0], {count}, SEE_NUMBER({value}[i]))"
        else:
            yield f"{key(field.name)} {see(api, field.type, value)};"
    yield 'SAY("}"); }'


def slots(api):
    """The dispatch table: Khronos's header, then the core commands that are newer than it."""
    table = ICD_HEADER.read_text().partition("struct _cl_icd_dispatch {")[2].partition("}")[0]
    return list(dict.fromkeys([*re.findall(r"\b(cl[A-Z]\w+);", table), *api.core]))


def source_lines(api):
    yield from (
        f"#include <{name}.h>" for name in ("pthread", "stdint", "stdio", "stdlib", "string")
    )
    yield "#define CL_CALLBACK"
    yield from (f"#define {name} {value}" for name, value in api.enums.items())
    pending = dict(api.typedefs)
    while pending:  # cl.xml has some typedefs before those that they use
        for name in [name for name, text in pending.items() if text not in pending]:
            yield f"typedef {pending.pop(name)} {name};"
    for name, members in api.structs.items():
        yield f"typedef struct {{ {'; '.join(members)}; }} {name};"
    yield f'#define EXTENSIONS "{" ".join(api.revisions)}"'
    yield "#define VERSION(major, minor, patch) (major << 22 | minor << 12 | patch)"
    yield "#define REVISIONS " + ", ".join(
        f'{{VERSION({revision.replace(".", ",")}), "{name}"}}'
        for name, revision in api.revisions.items()
    )
    yield from (f'#include "{name}.h"' for name in ("record", "extents", "answers"))
    yield "static void* look_up(const char* name);"
    for struct in FLAT_STRUCTS:
        yield from struct_recorder(api, struct)
    for prototype in api.commands.values():
        yield from command_lines(api, prototype)
    yield "static void* look_up(const char* name) {"
    yield from (f'if (!strcmp(name, "{name}")) return {name};' for name in api.commands)
    yield "return NULL; }"
    yield f"static void* table[] = {{{', '.join(slots(api))}}};"
    yield "__attribute__((constructor)) static void start(void) {"
    yield "for (int i = 0; i < OBJECTS; i++) fake_objects[i] ="
    yield "(object){table, CL_MEM_OBJECT_IMAGE3D, CL_RGBA, CL_FLOAT}; }"


def write(api, path):
    path.write_text("\n".join(source_lines(api)) + "\n")


def build(api, folder):
    """Compile the driver into `folder`, register it there, and return its path."""
    source, library = folder / "fake.c", folder / "libfake.so"
    write(api, source)
    # Without -Bsymbolic, the table would lead back to the loader's functions of the same names.
    flags = ["-shared", "-fPIC", "-pthread", "-fsanitize=address", "-Wl,-Bsymbolic", "-Werror"]
    command = ["gcc", *flags, f"-I{HERE}", "-o", library, source]
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    (folder / "fake.icd").write_text(f"{library}\n")
    return library


if __name__ == "__main__":
    write(Api(sys.argv[1]), Path(sys.argv[2]))
