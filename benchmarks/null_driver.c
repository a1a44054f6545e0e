/* A driver whose commands return at once, so that a binding's own cost is all that is left.
 *
 * Every program has one kernel, the `add` of launches.py, which runs inside its enqueue: a
 * benchmark can check its result as on any other driver. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch table;

struct _cl_mem { void *table; size_t size; int references; float data[16]; };
struct _cl_kernel { void *table; int references; cl_mem buffers[3]; float scale; };

/* These have no state, so one of each is enough. */
static struct { void *table; } platform = {&table}, device = {&table}, context = {&table},
    queue = {&table}, program = {&table}, event = {&table};

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

#define QUERY cl_uint token, size_t room, void *out, size_t *size_out
#define WAITS cl_uint count, const cl_event *waits, cl_event *done
#define TEXT(text) return answer(text, strlen(text) + 1, room, out, size_out)
#define VALUE(type, ...) \
    { type value[] = {__VA_ARGS__}; return answer(value, sizeof value, room, out, size_out); }

static void *made(void *object, cl_int *code) {
    if (code) *code = CL_SUCCESS;
    return object;
}

static cl_int listed(void *object, void **out, cl_uint *count) {
    if (out) *out = object;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int enqueued(cl_event *done) { return listed(&event, (void **)done, NULL); }
static cl_int succeed(void) { return CL_SUCCESS; }

static cl_int list_platforms(cl_uint room, void **out, cl_uint *count) {
    return listed(&platform, out, count);
}

static cl_int list_devices(void *owner, cl_ulong type, cl_uint room, void **out, cl_uint *count) {
    return listed(&device, out, count);
}

/* No two kinds of object share a token, so one function answers for all that have no state. */
static cl_int info(void *object, QUERY) {
    switch (token) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS: VALUE(cl_int, CL_COMPLETE)
    case CL_PLATFORM_NAME: case CL_PLATFORM_VENDOR: case CL_PLATFORM_ICD_SUFFIX_KHR:
    case CL_DEVICE_NAME: case CL_DEVICE_VENDOR: case CL_DRIVER_VERSION: TEXT("Null");
    case CL_PLATFORM_VERSION: case CL_DEVICE_VERSION: TEXT("OpenCL 1.2 null");
    case CL_PLATFORM_EXTENSIONS: TEXT("cl_khr_icd");
    case CL_DEVICE_EXTENSIONS: case CL_PROGRAM_BUILD_LOG: case CL_PROGRAM_SOURCE: TEXT("");
    case CL_PROGRAM_KERNEL_NAMES: case CL_KERNEL_FUNCTION_NAME: TEXT("add");
    case CL_DEVICE_PLATFORM: VALUE(void *, &platform)
    case CL_DEVICE_PARENT_DEVICE: VALUE(void *, NULL)
    case CL_CONTEXT_DEVICES: case CL_QUEUE_DEVICE: case CL_PROGRAM_DEVICES: VALUE(void *, &device)
    case CL_QUEUE_CONTEXT: case CL_PROGRAM_CONTEXT: case CL_KERNEL_CONTEXT: case CL_MEM_CONTEXT:
    case CL_EVENT_CONTEXT: VALUE(void *, &context)
    case CL_KERNEL_PROGRAM: VALUE(void *, &program)
    case CL_DEVICE_TYPE: VALUE(cl_ulong, CL_DEVICE_TYPE_CPU)
    case CL_DEVICE_AVAILABLE: case CL_DEVICE_HOST_UNIFIED_MEMORY: case CL_CONTEXT_NUM_DEVICES:
    case CL_PROGRAM_NUM_DEVICES: VALUE(cl_uint, 1)
    case CL_KERNEL_NUM_ARGS: VALUE(cl_uint, 4)
    case CL_DEVICE_ADDRESS_BITS: case CL_DEVICE_MEM_BASE_ADDR_ALIGN: VALUE(cl_uint, 64)
    case CL_DEVICE_GLOBAL_MEM_SIZE: case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    case CL_DEVICE_LOCAL_MEM_SIZE: VALUE(cl_ulong, 1 << 30)
    case CL_KERNEL_LOCAL_MEM_SIZE: case CL_QUEUE_PROPERTIES: VALUE(cl_ulong, 0)
    case CL_DEVICE_MAX_PARAMETER_SIZE: case CL_KERNEL_WORK_GROUP_SIZE: VALUE(size_t, 1024)
    case CL_PROGRAM_BINARY_SIZES: VALUE(size_t, 0)
    case CL_PROGRAM_NUM_KERNELS: VALUE(size_t, 1)
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: VALUE(size_t, 1024, 1024, 1024)
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: VALUE(size_t, 0, 0, 0)
    case CL_MEM_SIZE: VALUE(size_t, ((cl_mem)object)->size)
    case CL_MEM_TYPE: VALUE(cl_uint, CL_MEM_OBJECT_BUFFER)
    }
    return CL_INVALID_VALUE;
}

static cl_int info_on_device(void *object, void *which, QUERY) {
    return info(object, token, room, out, size_out);
}

static cl_int argument_info(cl_kernel kernel, cl_uint index, QUERY) {
    static const char *names[] = {"x", "y", "z", "a"};
    switch (token) {
    case CL_KERNEL_ARG_NAME: TEXT(names[index]);
    case CL_KERNEL_ARG_TYPE_NAME: TEXT(index < 3 ? "float*" : "float");
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        VALUE(cl_uint, index < 3 ? CL_KERNEL_ARG_ADDRESS_GLOBAL : CL_KERNEL_ARG_ADDRESS_PRIVATE)
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: VALUE(cl_uint, CL_KERNEL_ARG_ACCESS_NONE)
    case CL_KERNEL_ARG_TYPE_QUALIFIER: VALUE(cl_ulong, index < 2 ? CL_KERNEL_ARG_TYPE_CONST : 0)
    }
    return CL_INVALID_VALUE;
}

static void *new_context(void *a, cl_uint b, void *c, void *d, void *e, cl_int *code) {
    return made(&context, code);
}

static void *new_queue(void *a, void *b, cl_ulong c, cl_int *code) { return made(&queue, code); }

static void *new_program(void *a, cl_uint b, void *c, void *d, cl_int *code) {
    return made(&program, code);
}

static void *new_kernel(void *owner, const char *name, cl_int *code) {
    cl_kernel kernel = malloc(sizeof *kernel);
    *kernel = (struct _cl_kernel){&table, 1};
    return made(kernel, code);
}

/* Only a buffer's first bytes exist. */
static size_t kept(cl_mem buffer, size_t size) {
    return size < sizeof buffer->data ? size : sizeof buffer->data;
}

static void *new_buffer(void *owner, cl_mem_flags flags, size_t size, void *host, cl_int *code) {
    cl_mem buffer = malloc(sizeof *buffer);
    *buffer = (struct _cl_mem){&table, size, 1};
    if (host) memcpy(buffer->data, host, kept(buffer, size));
    return made(buffer, code);
}

static cl_int retain_buffer(cl_mem buffer) { return buffer->references++, CL_SUCCESS; }
static cl_int retain_kernel(cl_kernel kernel) { return kernel->references++, CL_SUCCESS; }

static cl_int release_buffer(cl_mem buffer) {
    if (!--buffer->references) free(buffer);
    return CL_SUCCESS;
}

static cl_int release_kernel(cl_kernel kernel) {
    if (!--kernel->references) free(kernel);
    return CL_SUCCESS;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index < 3) memcpy(&kernel->buffers[index], value, sizeof(cl_mem));
    else memcpy(&kernel->scale, value, sizeof(float));
    return CL_SUCCESS;
}

static cl_int launch(void *on, cl_kernel kernel, cl_uint rank, void *a, void *b, void *c, WAITS) {
    cl_mem *buffers = kernel->buffers;
    buffers[2]->data[0] += kernel->scale * buffers[0]->data[0] * buffers[1]->data[0];
    return enqueued(done);
}

#define TRANSFER void *on, cl_mem buffer, cl_bool blocks, size_t at, size_t size, void *host, WAITS

static cl_int read_buffer(TRANSFER) {
    memcpy(host, buffer->data, kept(buffer, size));
    return enqueued(done);
}

static cl_int write_buffer(TRANSFER) {
    memcpy(buffer->data, host, kept(buffer, size));
    return enqueued(done);
}

static cl_int marker(void *on, WAITS) { return enqueued(done); }

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : info;
}

#define SERVE(command, function) table.command = (void *)function

__attribute__((constructor)) static void fill_table(void) {
    SERVE(clGetPlatformIDs, list_platforms); SERVE(clGetDeviceIDs, list_devices);
    SERVE(clGetPlatformInfo, info); SERVE(clGetDeviceInfo, info); SERVE(clGetContextInfo, info);
    SERVE(clGetCommandQueueInfo, info); SERVE(clGetMemObjectInfo, info);
    SERVE(clGetProgramInfo, info); SERVE(clGetKernelInfo, info); SERVE(clGetEventInfo, info);
    SERVE(clGetProgramBuildInfo, info_on_device); SERVE(clGetKernelWorkGroupInfo, info_on_device);
    SERVE(clGetKernelArgInfo, argument_info);
    SERVE(clCreateContext, new_context); SERVE(clCreateCommandQueue, new_queue);
    SERVE(clCreateProgramWithSource, new_program); SERVE(clCreateKernel, new_kernel);
    SERVE(clCreateBuffer, new_buffer);
    SERVE(clRetainMemObject, retain_buffer); SERVE(clReleaseMemObject, release_buffer);
    SERVE(clRetainKernel, retain_kernel); SERVE(clReleaseKernel, release_kernel);
    SERVE(clSetKernelArg, set_argument); SERVE(clEnqueueNDRangeKernel, launch);
    SERVE(clEnqueueReadBuffer, read_buffer); SERVE(clEnqueueWriteBuffer, write_buffer);
    SERVE(clEnqueueMarkerWithWaitList, marker);
    SERVE(clRetainDevice, succeed); SERVE(clReleaseDevice, succeed);
    SERVE(clRetainContext, succeed); SERVE(clReleaseContext, succeed);
    SERVE(clRetainCommandQueue, succeed); SERVE(clReleaseCommandQueue, succeed);
    SERVE(clRetainProgram, succeed); SERVE(clReleaseProgram, succeed);
    SERVE(clRetainEvent, succeed); SERVE(clReleaseEvent, succeed);
    SERVE(clBuildProgram, succeed); SERVE(clWaitForEvents, succeed);
    SERVE(clFlush, succeed); SERVE(clFinish, succeed);
}
