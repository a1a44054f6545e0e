/* What cannot be made from a prototype: real answers, and pointers inside pointers. */

static cl_int answer(const void* bytes, size_t needed, size_t size, void* value, size_t* size_ret) {
    if (value && size < needed) return CL_INVALID_VALUE;
    if (value) memcpy(value, bytes, needed);
    if (size_ret) *size_ret = needed;
    return CL_SUCCESS;
}

#define ANSWER(name, known_token, type, ...) \
    if (!strcmp(command, #name) && token == known_token) { \
        const type result[] = {__VA_ARGS__}; \
        return answer(result, sizeof result, size, value, size_ret); \
    }

/* Answers that a test has set. They come before all others, and the latest comes first. */
typedef struct given {
    struct given* earlier;
    char* command;
    cl_uint token;
    size_t size;
    char bytes[];
} given;
static given* latest_given;

void fake_set_answer(const char* command, cl_uint token, const void* bytes, size_t size) {
    given* entry = malloc(sizeof(given) + size);
    *entry = (given){latest_given, strdup(command), token, size};
    memcpy(entry->bytes, bytes, size);
    latest_given = entry;
}

enum { NOT_KNOWN = 1 };
static const size_t binary_sizes[BINARIES] = {5, 11};

/* The queries that a loader or clraw acts on, or whose results hold pointers. */
static cl_int known_answer(const char* command, const object* subject, cl_uint token, size_t size,
                           void* value, size_t* size_ret) {
    for (const given* each = latest_given; each; each = each->earlier)
        if (each->token == token && !strcmp(each->command, command))
            return answer(each->bytes, each->size, size, value, size_ret);
    ANSWER(clGetPlatformInfo, CL_PLATFORM_NAME, char, "Fake")
    ANSWER(clGetPlatformInfo, CL_PLATFORM_VERSION, char, "OpenCL 99.0 fake")
    ANSWER(clGetPlatformInfo, CL_PLATFORM_EXTENSIONS, char, EXTENSIONS)
    /* The suffix by which a loader finds the only extension functions that name no platform. */
    ANSWER(clGetPlatformInfo, CL_PLATFORM_ICD_SUFFIX_KHR, char, "APPLE")
    ANSWER(clGetDeviceInfo, CL_DEVICE_EXTENSIONS, char, EXTENSIONS)
    ANSWER(clGetDeviceInfo, CL_DEVICE_EXTENSIONS_WITH_VERSION, cl_name_version, REVISIONS)
    ANSWER(clGetDeviceInfo, CL_DEVICE_SPIRV_EXTENSIONS, char*, "SPV_one", "SPV_two")
    ANSWER(clGetDeviceInfo, CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS, char*, "OpenCL.std")
    ANSWER(clGetMemObjectInfo, CL_MEM_TYPE, cl_uint, subject->type)
    ANSWER(clGetImageInfo, CL_IMAGE_FORMAT, cl_uint, subject->order, subject->data_type)
    ANSWER(clGetImageInfo, CL_IMAGE_ELEMENT_SIZE, size_t, element_size(subject))
    ANSWER(clGetProgramInfo, CL_PROGRAM_BINARY_SIZES, size_t, binary_sizes[0], binary_sizes[1])
    if (strcmp(command, "clGetProgramInfo") || token != CL_PROGRAM_BINARIES) return NOT_KNOWN;
    if (value && size < BINARIES * sizeof(void*)) return CL_INVALID_VALUE;
    for (size_t i = 0; value && i < BINARIES; i++)
        if (((void**)value)[i]) memset(((void**)value)[i], 'a' + i, binary_sizes[i]);
    if (size_ret) *size_ret = BINARIES * sizeof(void*);
    return CL_SUCCESS;
}

/* Any other result fills all the room that it is given. */
static cl_int query(const char* command, const void* subject, cl_uint token, size_t size,
                    void* value, size_t* size_ret) {
    cl_int code = known_answer(command, subject, token, size, value, size_ret);
    if (code != NOT_KNOWN) {
        SAY("\"known\"");
        return code;
    }
    if (value) invent(value, size);
    if (size_ret) *size_ret = value ? size : 24;
    see_memory(value, size);
    return fake_code;
}

static void see_update(cl_uint index, size_t size, const void* value, size_t touched) {
    SAY("[%u,%zu,", index, size);
    see_memory(value, touched);
    SAY("]");
}

static void see_config(const cl_mutable_dispatch_config_khr* config) {
    const cl_mutable_dispatch_arg_khr *args = config->arg_list, *svm = config->arg_svm_list;
    const cl_mutable_dispatch_exec_info_khr* infos = config->exec_info_list;
    /* 0 keeps the dimensions of the recorded launch. */
    size_t dimensions = config->work_dim ? config->work_dim : 3;
    SAY("{\"work_dim\":%u,\"command\":", config->work_dim);
    SEE_ADDRESS(config->command);
    SAY(",\"arg_list\":");
    EACH(args, config->num_args,
         see_update(args[i].arg_index, args[i].arg_size, args[i].arg_value, args[i].arg_size))
    SAY(",\"arg_svm_list\":");
    EACH(svm, config->num_svm_args,
         see_update(svm[i].arg_index, svm[i].arg_size, svm[i].arg_value, 0))
    SAY(",\"exec_info_list\":");
    EACH(infos, config->num_exec_infos,
         see_update(infos[i].param_name, infos[i].param_value_size, infos[i].param_value,
                    infos[i].param_value_size))
#define SEE_SIZES(field) \
    SAY(",\"" #field "\":"); \
    EACH(config->field, dimensions, SEE_NUMBER(config->field[i]))
    SEE_SIZES(global_work_offset)
    SEE_SIZES(global_work_size)
    SEE_SIZES(local_work_size)
    SAY("}");
}

static char* native_block;
static size_t native_size;

/* Copy a native kernel's arguments, and put a pointer in the place of each memory object. */
static void copy_native_arguments(const char* args, size_t size, size_t count, const void** places) {
    free(native_block);
    native_block = args ? memcpy(malloc(size), args, size) : NULL;
    native_size = args ? size : 0;
    for (size_t i = 0; places && i < count; i++)
        invent(native_block + ((const char*)places[i] - args), sizeof(void*));
}
