/* How much of the caller's memory the specification gives a driver. */

/* Sums that do not wrap, so that an absurd extent is an overrun and not a small number. */
static size_t plus(size_t a, size_t b) {
    return __builtin_add_overflow(a, b, &a) ? SIZE_MAX : a;
}

static size_t times(size_t a, size_t b) {
    return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a;
}

static size_t rectangle_size(const size_t* origin, const size_t* region, size_t row, size_t slice) {
    if (!origin || !region || !region[0] || !region[1] || !region[2]) return 0;
    if (!row) row = region[0];
    if (!slice) slice = times(region[1], row);
    size_t slices = times(plus(origin[2], region[2] - 1), slice);
    size_t rows = times(plus(origin[1], region[1] - 1), row);
    return plus(plus(slices, rows), plus(origin[0], region[0]));
}

static int is_planar(size_t order) {
    return order == CL_NV12_INTEL || order == CL_NV21_IMG || order == CL_YV12_IMG;
}

static size_t channels(size_t order) {
    switch (order) {
    case CL_R: case CL_A: case CL_DEPTH: case CL_LUMINANCE: case CL_INTENSITY:
        return 1;
    case CL_RG: case CL_RA: case CL_Rx: case CL_DEPTH_STENCIL:
    case CL_YUYV_INTEL: case CL_UYVY_INTEL: case CL_YVYU_INTEL: case CL_VYUY_INTEL:
        return 2;
    case CL_RGB: case CL_RGx: case CL_sRGB:
        return 3;
    case CL_RGBA: case CL_ARGB: case CL_BGRA: case CL_ABGR: case CL_RGBx:
    case CL_sRGBA: case CL_sBGRA: case CL_sRGBx:
        return 4;
    }
    return is_planar(order);
}

/* 0 for a format that no driver has. */
static size_t element_bits(size_t order, size_t data_type) {
    size_t count = channels(order);
    switch (count ? data_type : 0) {
    case CL_UNORM_SHORT_565: case CL_UNORM_SHORT_555:
        return 16;
    case CL_UNORM_INT_101010: case CL_UNORM_INT_101010_2: case CL_UNORM_INT_2_101010_EXT:
    case CL_UNORM_INT24:
        return 32;
    case CL_SNORM_INT8: case CL_UNORM_INT8: case CL_SIGNED_INT8: case CL_UNSIGNED_INT8:
        return count * 8;
    case CL_UNSIGNED_INT_RAW10_EXT:
        return count * 10;
    case CL_UNSIGNED_INT_RAW12_EXT:
        return count * 12;
    case CL_SNORM_INT16: case CL_UNORM_INT16: case CL_SIGNED_INT16: case CL_UNSIGNED_INT16:
    case CL_UNSIGNED_INT10X6_EXT: case CL_UNSIGNED_INT12X4_EXT: case CL_UNSIGNED_INT14X2_EXT:
    case CL_UNORM_INT10X6_EXT: case CL_UNORM_INT12X4_EXT: case CL_UNORM_INT14X2_EXT:
    case CL_HALF_FLOAT:
        return count * 16;
    case CL_SIGNED_INT32: case CL_UNSIGNED_INT32: case CL_FLOAT:
        return count * 32;
    }
    return 0;
}

/* The specification leaves the element size of packed pixels undefined. This driver says 0. */
static size_t element_size(const object* image) {
    size_t bits = element_bits(image->order, image->data_type);
    return bits % 8 ? 0 : bits / 8;
}

static size_t row_size(size_t order, size_t data_type, size_t width) {
    return plus(times(width, element_bits(order, data_type)), 7) / 8;
}

/* The table "Required host_ptr buffer sizes for images". */
static size_t image_size(const cl_image_format* format, const cl_image_desc* desc) {
    if (!format || !desc) return 0;
    size_t order = format->image_channel_order, slice = desc->image_slice_pitch;
    size_t row = row_size(order, format->image_channel_data_type, desc->image_width);
    if (!row) return 0;
    if (desc->image_row_pitch) row = desc->image_row_pitch;
    size_t plane = times(row, desc->image_height);
    switch (desc->image_type) {
    case CL_MEM_OBJECT_IMAGE1D: case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        return row;
    case CL_MEM_OBJECT_IMAGE2D:
        return plus(plane, is_planar(order) ? plane / 2 : 0);
    case CL_MEM_OBJECT_IMAGE3D:
        return times(slice ? slice : plane, desc->image_depth);
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        return times(slice ? slice : row, desc->image_array_size);
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
        return times(slice ? slice : plane, desc->image_array_size);
    }
    return 0;
}

static size_t region_size(cl_mem handle, const size_t* region, size_t row, size_t slice) {
    const object* image = (object*)handle;
    if (!region || image->type == CL_MEM_OBJECT_BUFFER || image->type == CL_MEM_OBJECT_PIPE)
        return 0;
    size_t bytes[3] = {row_size(image->order, image->data_type, region[0]), region[1], region[2]};
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice) row = slice;
    size_t size = rectangle_size((size_t[3]){0}, bytes, row, slice);
    /* cl_img_yuv_image moves only a whole image, and so all of its planes. */
    if (size && is_planar(image->order))
        return plus(size, times(row ? row : bytes[0], region[1]) / 2);
    return size;
}

static size_t colour_size(cl_mem image) {
    const object* described = (object*)image;
    int is_image = described->type != CL_MEM_OBJECT_BUFFER && described->type != CL_MEM_OBJECT_PIPE;
    return is_image && described->order == CL_DEPTH ? sizeof(float) : 4 * sizeof(float);
}

static size_t imported_size(const cl_import_properties_arm* list, size_t size) {
    for (; list && list[0]; list += 2)
        if (list[0] == CL_IMPORT_TYPE_ARM)
            return list[1] == CL_IMPORT_TYPE_HOST_ARM ? size : sizeof(int);
    return size;
}

/* Whether a name in a property list of this type is followed by a list, and not by one value. */
static int heads_a_list(const char* type, uint64_t name) {
    if (!strcmp(type, "cl_device_partition_property"))
        return name == CL_DEVICE_PARTITION_BY_COUNTS || name == CL_DEVICE_PARTITION_BY_NAMES_INTEL;
    if (!strcmp(type, "cl_device_partition_property_ext"))
        return name == CL_DEVICE_PARTITION_BY_COUNTS_EXT || name == CL_DEVICE_PARTITION_BY_NAMES_EXT;
    if (!strcmp(type, "cl_semaphore_properties_khr"))
        return name == CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR ||
               name == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;
    return !strcmp(type, "cl_mem_properties") && name == CL_MEM_DEVICE_HANDLE_LIST_KHR;
}

/* The items of a property list, with the 0 that ends it. */
static size_t properties_length(const char* type, const void* start) {
    const uint64_t* list = start;
    size_t at = 0;
    for (uint64_t name; (name = list[at++]); at++)
        if (heads_a_list(type, name))
            while (list[at] != (name == CL_DEVICE_PARTITION_BY_NAMES_EXT ? UINT64_MAX : 0)) at++;
    return at;
}
