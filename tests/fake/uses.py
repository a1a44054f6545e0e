"""What the specification lets a driver do with each parameter. Extents are C expressions."""

import re
from typing import NamedTuple


class Use(NamedTuple):
    kind: str
    extent: str = ""  # items of an array, or bytes of memory
    detail: str = ""  # a struct's name, the array of lengths, or when memory is also written


IN_PLACE = "(flags & CL_MEM_USE_HOST_PTR) && !(flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT))"
RECTANGLE = "rectangle_size(host_origin, region, host_row_pitch, host_slice_pitch)"
NAMED = Use("named")  # an address that the driver keeps or looks up, and does not follow


def host_memory(size):
    used = "flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)"
    return Use("read", f"{used} ? {size} : 0", IN_PLACE)


def old_image(kind, depth, slice_pitch):
    sizes = f"image_width, image_height, {depth}, 0, image_row_pitch, {slice_pitch}"
    return host_memory(
        f"image_size(image_format, &(cl_image_desc){{CL_MEM_OBJECT_{kind}, {sizes}}})"
    )


# The first pattern that matches "command.parameter" holds.
EXCEPTIONS = {
    r"clCreateBuffer.*\.host_ptr": host_memory("size"),
    r"clCreateImage2D\.host_ptr": old_image("IMAGE2D", 0, 0),
    r"clCreateImage3D\.host_ptr": old_image("IMAGE3D", "image_depth", "image_slice_pitch"),
    r"clCreateImage.*\.host_ptr": host_memory("image_size(image_format, image_desc)"),
    r"clEnqueueReadBufferRect\.ptr": Use("written", RECTANGLE),
    r"clEnqueueWriteBufferRect\.ptr": Use("read", RECTANGLE),
    r"clEnqueueReadImage\.ptr": Use(
        "written", "region_size(image, region, row_pitch, slice_pitch)"
    ),
    r"clEnqueueWriteImage\.ptr": Use(
        "read", "region_size(image, region, input_row_pitch, input_slice_pitch)"
    ),
    r"clEnqueueRead(Buffer|HostPipeINTEL)\.ptr|.*\.dst_ptr|.*Fill.*\.svm_ptr": Use(
        "written", "size"
    ),
    r"clEnqueue(Write|Migrate|MemAdvise).*\.ptr|.*\.src_ptr": Use("read", "size"),
    r"clEnqueueSVMMap.*\.svm_ptr": Use(
        "read", "size", "flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)"
    ),
    r"clImportMemoryARM\.memory": Use(
        "read",
        "imported_size(properties, size)",
        "imported_size(properties, 0) == 0 && !(flags & CL_MEM_READ_ONLY)",
    ),
    r"clSetKernelArg\.arg_value": Use("read", "arg_size"),
    r"clSetKernelExecInfo.*\.param_value": Use("read", "param_value_size"),
    r".*\.param_value": Use("query"),
    r".*\.param_value_size_ret": Use("query_size"),
    r".*\.pattern": Use("read", "pattern_size"),
    r".*\.fill_color": Use("copied", "colour_size(image)"),
    r".*\.args": Use("copied", "cb_args"),
    r".*\.il": Use("read", "length"),
    r".*\.spec_value": Use("read", "spec_size"),
    r".*\.input_value": Use("read", "input_value_size"),
    r".*\.descriptor": Use("read", "descriptor_size"),
    r".*\.private_info": Use("read", "cb"),
    r".*\.handle_ptr": Use("written", "handle_size"),
    r".*\.target_dispatch": Use("read", "num_entries * sizeof(void*)"),
    r".*\.surface_info": Use("read", "sizeof(cl_dx9_surface_info_khr)"),
    r".*\.surface": Use("read", "sizeof(VASurfaceID)"),
    r"cl(Mem.*Free|SVMFree|Get.*Info).*\.(ptr|svm_pointer)|.*Unmap.*\.(svm|mapped)_ptr": NAMED,
    r"clSetKernelArg(SVM|Mem)Pointer.*\.arg_value": NAMED,
    r".*\.(d3d_object|dx9_object|media_adapter|resource|dispatch_data)": NAMED,
    r".*\.user_data": Use("user_data"),
    r".*\.buffer_create_info": Use("struct", detail="cl_buffer_region"),
    r".*\.configs": Use("configs", "num_configs"),
    r".*\.strings": Use("texts", "count", "lengths"),
    r".*\.header_include_names": Use("texts", "num_input_headers", "NULL"),
    r".*\.binaries": Use("blocks", "num_devices", "lengths"),
    r"clEnqueueSVMMigrateMem\.svm_pointers": Use("blocks", "num_svm_pointers", "sizes"),
    r".*\.svm_pointers": Use("addresses", "num_svm_pointers"),
    r".*\.media_adapters": Use("addresses", "num_media_adapters"),
    r".*\.args_mem_loc": Use("offsets", "num_mem_objects"),
    r".*\.(array|mip)_region": Use("array", "2"),
    r".*\.region|.*Rect.*\.\w+_origin": Use("array", "3"),
    # With cl_khr_mipmap_image, the level follows the coordinates.
    r".*\.(\w+_)?origin": Use("array", "4"),
    r"clCancelCommandsIMG\.event_list": Use("array", "num_events_in_list"),
    r"clEnqueueCommandBufferKHR\.queues": Use("array", "num_queues"),
    r"clEnqueueReleaseDX9ObjectsINTEL\.mem_objects": Use("array", "num_objects"),
    r".*\.media_adapter_type": Use("array", "num_media_adapters"),
    r".*\.reimport_props": Use("properties"),
    r".*\.layer_dispatch_ret": Use("output"),
}
OUTPUT_ARRAYS = re.compile(
    r"platforms|(out_)?devices|kernels|binary_status|handles_ret|suggested_local_work_size"
    r"|(?!num_)\w+_formats"
)
OUTPUTS = re.compile(
    r"num_\w+|event|sync_point|mutable_handle|\w+_(timestamp|pitch|size_ret)|old_properties"
    r"|gl_object_(type|name)|suggested_svm_type_index"
)


def count_before(prototype, parameter):
    for other in reversed(prototype.parameters[: prototype.parameters.index(parameter)]):
        if not other.stars and re.fullmatch(r"num_\w+|count|work_dim", other.name):
            return other.name
    return None


def use_of(api, prototype, parameter):
    name, is_const = parameter.name, parameter.text.startswith("const ")
    if parameter.callback:
        return Use("callback")
    if not parameter.stars:
        if api.is_handle(parameter.type):
            return Use("handle")
        return Use("number") if api.limits(parameter.type) else NAMED
    for pattern, use in EXCEPTIONS.items():
        if re.fullmatch(pattern, f"{prototype.name}.{name}"):
            return use
    count = count_before(prototype, parameter)
    if name == "errcode_ret":
        return Use("errcode")
    if not is_const and OUTPUT_ARRAYS.fullmatch(name):
        return Use("outputs", count)
    if not is_const and OUTPUTS.fullmatch(name):
        return Use("output")
    if is_const and parameter.stars == 1 and parameter.type != "void":
        if parameter.type == "char":
            return Use("string")
        if "propert" in parameter.type:
            return Use("properties")
        if parameter.type in api.structs:
            return Use("struct", detail=parameter.type)
        if count:
            return Use("array", count)
    raise LookupError(f"say in {__file__} what {prototype.name} does with `{parameter.text}`")


def uses_of(api, command):
    prototype = api.commands[command]
    return {each.name: use_of(api, prototype, each) for each in prototype.parameters}
