/* Launches as a C program makes them, with every argument set each time. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

/* The loader's own functions. */
typedef struct {
    __typeof__(&clSetKernelArg) set;
    __typeof__(&clEnqueueNDRangeKernel) launch;
    __typeof__(&clReleaseEvent) release;
} Calls;

int launch(
    const Calls *cl, cl_command_queue queue, cl_kernel kernel, cl_mem x, cl_mem y, cl_mem z,
    size_t size, size_t local, size_t count, size_t with_events
) {
    const cl_mem buffers[] = {x, y, z};
    const float scale = 1;
    cl_int failed = 0;
    cl_event event;
    while (count--) {
        for (int i = 0; i < 3; i++) failed |= cl->set(kernel, i, sizeof(cl_mem), buffers + i);
        failed |= cl->set(kernel, 3, sizeof scale, &scale);
        failed |= cl->launch(
            queue, kernel, 1, NULL, &size, local ? &local : NULL, 0, NULL,
            with_events ? &event : NULL);
        if (with_events && !failed) cl->release(event);
    }
    return failed;
}
