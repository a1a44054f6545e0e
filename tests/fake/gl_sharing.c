/* A fake driver with cl_khr_gl_sharing, which none of the real ones in the tests has.
 *
 * It is linked to the system's loader, which serves every command that is not below. As some real
 * drivers do, it moves the data as it acquires and releases, here with OpenGL 4.5. It is strict
 * about what the specification leaves undefined, and lists its calls.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_gl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { RGBA = 0x1908, UNSIGNED_BYTE = 0x1401, TEXTURE_2D = 0x0DE1 };

/* The tests' controls. */
char fake_calls[4096];
cl_int fake_devices_code, fake_create_code, fake_acquire_code;
cl_channel_order fake_order = CL_RGBA;

typedef struct {
    cl_mem memory;
    cl_gl_object_type type;
    unsigned name;
    int width, height, is_acquired; /* a buffer's width is its size */
} shared;

static shared objects[64];
static int object_count;
static cl_context sharing_context;
static cl_context_properties sharing_properties[7];

static void* symbol(const char* library, const char* name) {
    return dlsym(dlopen(library, RTLD_NOW), name);
}

#define REAL(name) ((__typeof__(&name))symbol("libOpenCL.so.1", #name))
#define GL(name, ...) ((void (*)())symbol("libGL.so.1", "gl" #name))(__VA_ARGS__)
#define EGL(name) ((cl_context_properties(*)(void))symbol("libEGL.so.1", "egl" #name))()
#define NOTE(word) strcat(fake_calls, word " ")
#define FAIL(code) return *errcode_ret = (code), NULL

static cl_context_properties value_of(const cl_context_properties* list, cl_context_properties key) {
    for (; list && *list; list += 2)
        if (*list == key) return list[1];
    return 0;
}

static int names_current_gl(const cl_context_properties* list) {
    return value_of(list, CL_GL_CONTEXT_KHR) == EGL(GetCurrentContext)
        && value_of(list, CL_EGL_DISPLAY_KHR) == EGL(GetCurrentDisplay);
}

static cl_int answer(const void* bytes, size_t needed, size_t size, void* value, size_t* size_ret) {
    if (value && size < needed) return CL_INVALID_VALUE;
    if (value) memcpy(value, bytes, needed);
    if (size_ret) *size_ret = needed;
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info token, size_t size, void* value,
                       size_t* size_ret) {
    char text[8192] = "cl_khr_gl_sharing ";
    if (token != CL_DEVICE_EXTENSIONS)
        return REAL(clGetDeviceInfo)(device, token, size, value, size_ret);
    REAL(clGetDeviceInfo)(device, token, sizeof text - strlen(text), text + strlen(text), NULL);
    return answer(text, strlen(text) + 1, size, value, size_ret);
}

cl_int clGetGLContextInfoKHR(const cl_context_properties* list, cl_gl_context_info token,
                             size_t size, void* value, size_t* size_ret) {
    cl_device_id device;
    if (fake_devices_code < 0) return fake_devices_code;
    if (!names_current_gl(list)) return CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    cl_platform_id platform = (cl_platform_id)value_of(list, CL_CONTEXT_PLATFORM);
    REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    /* A positive code stands for success with no device. */
    return answer(&device, fake_devices_code ? 0 : sizeof device, size, value, size_ret);
}

cl_context clCreateContext(const cl_context_properties* list, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user_data,
                           cl_int* errcode_ret) {
    if (!value_of(list, CL_GL_CONTEXT_KHR))
        return REAL(clCreateContext)(list, count, devices, notify, user_data, errcode_ret);
    if (!names_current_gl(list)) FAIL(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    memcpy(sharing_properties, list, sizeof sharing_properties);
    sharing_context = REAL(clCreateContext)(NULL, count, devices, notify, user_data, errcode_ret);
    REAL(clRetainContext)(sharing_context); /* so that no other gets its address */
    return sharing_context;
}

cl_int clGetContextInfo(cl_context context, cl_context_info token, size_t size, void* value,
                        size_t* size_ret) {
    if (context != sharing_context || token != CL_CONTEXT_PROPERTIES)
        return REAL(clGetContextInfo)(context, token, size, value, size_ret);
    return answer(sharing_properties, sizeof sharing_properties, size, value, size_ret);
}

static cl_mem create(cl_context context, cl_mem_flags flags, shared object, cl_int* errcode_ret) {
    NOTE("create");
    if (context != sharing_context) abort(); /* as real drivers may */
    if (fake_create_code) FAIL(fake_create_code);
    cl_image_format format = {fake_order, CL_UNORM_INT8};
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, object.width, object.height};
    object.memory = object.type == CL_GL_OBJECT_BUFFER
        ? REAL(clCreateBuffer)(context, flags, object.width, NULL, errcode_ret)
        : REAL(clCreateImage)(context, flags, &format, &desc, NULL, errcode_ret);
    return (objects[object_count++] = object).memory;
}

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint name,
                            cl_int* errcode_ret) {
    shared object = {.type = CL_GL_OBJECT_BUFFER, .name = name, .height = 1};
    GL(GetNamedBufferParameteriv, name, 0x8764, &object.width);
    return create(context, flags, object, errcode_ret);
}

cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                             cl_GLint level, cl_GLuint name, cl_int* errcode_ret) {
    shared object = {.type = CL_GL_OBJECT_TEXTURE2D, .name = name};
    if (target != TEXTURE_2D) FAIL(CL_INVALID_VALUE);
    if (level) FAIL(CL_INVALID_MIP_LEVEL);
    GL(GetTextureLevelParameteriv, name, 0, 0x1000, &object.width);
    GL(GetTextureLevelParameteriv, name, 0, 0x1001, &object.height);
    return create(context, flags, object, errcode_ret);
}

cl_mem clCreateFromGLRenderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint name,
                                  cl_int* errcode_ret) {
    shared object = {.type = CL_GL_OBJECT_RENDERBUFFER, .name = name};
    GL(GetNamedRenderbufferParameteriv, name, 0x8D42, &object.width);
    GL(GetNamedRenderbufferParameteriv, name, 0x8D43, &object.height);
    return create(context, flags, object, errcode_ret);
}

static void move_pixels(const shared* o, void* host, int to_gl) {
    enum { RENDERBUFFER = 0x8D41, RGBA8 = 0x8058 };
    unsigned own = o->type == CL_GL_OBJECT_RENDERBUFFER ? RENDERBUFFER : TEXTURE_2D, between;
    int w = o->width, h = o->height;
    GL(CreateTextures, TEXTURE_2D, 1, &between);
    GL(TextureStorage2D, between, 1, RGBA8, w, h);
    if (to_gl) {
        GL(TextureSubImage2D, between, 0, 0, 0, w, h, RGBA, UNSIGNED_BYTE, host);
        GL(CopyImageSubData, between, TEXTURE_2D, 0, 0, 0, 0, o->name, own, 0, 0, 0, 0, w, h, 1);
    } else {
        GL(CopyImageSubData, o->name, own, 0, 0, 0, 0, between, TEXTURE_2D, 0, 0, 0, 0, w, h, 1);
        GL(GetTextureImage, between, 0, RGBA, UNSIGNED_BYTE, 4 * w * h, host);
    }
    GL(DeleteTextures, 1, &between);
}

static void move(cl_command_queue queue, const shared* o, int to_gl) {
    size_t size = o->width, origin[3] = {0}, region[3] = {o->width, o->height, 1};
    void* host = malloc(4 * size * o->height);
    if (o->type == CL_GL_OBJECT_BUFFER && to_gl) {
        REAL(clEnqueueReadBuffer)(queue, o->memory, 1, 0, size, host, 0, NULL, NULL);
        GL(NamedBufferSubData, o->name, 0L, size, host);
    } else if (o->type == CL_GL_OBJECT_BUFFER) {
        GL(GetNamedBufferSubData, o->name, 0L, size, host);
        REAL(clEnqueueWriteBuffer)(queue, o->memory, 1, 0, size, host, 0, NULL, NULL);
    } else if (to_gl) {
        REAL(clEnqueueReadImage)(queue, o->memory, 1, origin, region, 0, 0, host, 0, NULL, NULL);
        move_pixels(o, host, to_gl);
    } else {
        move_pixels(o, host, to_gl);
        REAL(clEnqueueWriteImage)(queue, o->memory, 1, origin, region, 0, 0, host, 0, NULL, NULL);
    }
    free(host);
}

static cl_int hand_over(cl_command_queue queue, cl_uint count, const cl_mem* memories,
                        cl_uint waits, const cl_event* wait_list, cl_event* event, int to_gl) {
    if (waits) REAL(clWaitForEvents)(waits, wait_list);
    for (cl_uint i = 0; i < count; i++) {
        shared* o = objects + object_count;
        while (o-- > objects && o->memory != memories[i]) {}
        if (o < objects) return CL_INVALID_GL_OBJECT;
        if (o->is_acquired != to_gl) return CL_INVALID_OPERATION;
        o->is_acquired = !to_gl;
        move(queue, o, to_gl);
    }
    return REAL(clEnqueueMarkerWithWaitList)(queue, waits, wait_list, event);
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem* memories,
                                 cl_uint waits, const cl_event* wait_list, cl_event* event) {
    NOTE("acquire");
    if (fake_acquire_code) return fake_acquire_code;
    return hand_over(queue, count, memories, waits, wait_list, event, 0);
}

cl_int clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count, const cl_mem* memories,
                                 cl_uint waits, const cl_event* wait_list, cl_event* event) {
    NOTE("release");
    return hand_over(queue, count, memories, waits, wait_list, event, 1);
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
#define OWN(command) \
    if (!strcmp(name, #command)) return command;
    OWN(clGetGLContextInfoKHR) OWN(clCreateFromGLBuffer) OWN(clCreateFromGLTexture)
    OWN(clCreateFromGLRenderbuffer) OWN(clEnqueueAcquireGLObjects) OWN(clEnqueueReleaseGLObjects)
    return REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}
