/* All that the accelerator knows of the Python code. `link` finds each of these as clobj is
 * imported, and fails by name if one is gone. After changing one, install clobj again. */

/* Classes, functions and values, each with its module. */
#define OBJECTS(X) \
    X(numpy, integer) X(numpy, ndarray) \
    X(clobj._base.calls, raise_unless_freed) \
    X(clobj._base.host, is_mapped) \
    X(clobj._base.process, State) X(clobj._base.process, state) \
    X(clobj._base.reference, Reference) \
    X(clobj._base.resource, Resource) \
    X(clobj._base.wrapper, Wrapper) \
    X(clobj._devices.context_ref, ContextRef) \
    X(clobj._devices.pool, FreeList) X(clobj._devices.pool, MOST_BUFFERS) \
    X(clobj._devices.pool, Pool) \
    X(clobj._compiler.kernel_ref, KernelRef) \
    X(clobj._tracking.command, Command) \
    X(clobj._tracking.backlog, Backlog) X(clobj._tracking.backlog, SWEEP_EVERY) \
    X(clobj._tracking.backlog, busy) X(clobj._tracking.backlog, leaving) \
    X(clobj._tracking.event, Event) \
    X(clobj._commands.submitter, Submitter) \
    X(clobj._memory.buffer, Buffer) \
    X(clobj._memory.buffer_ref, BufferRef) \
    X(clobj._memory.staging, Staging) X(clobj._memory.staging, is_alone) \
    X(clobj._queues.queue, Queue) \
    X(clobj._kernels.placeholders, Local) X(clobj._kernels.placeholders, LocalMemory) \
    X(clobj._kernels.placeholders, Null) \
    X(clobj._arrays.array, Array) \
    X(clobj._arrays.creation, known_layouts) \
    X(clobj._arrays.data, ArrayData)

/* Of the public classes: the way to the inner object, what it takes to make an Event or a Buffer,
 * and one more. */
#define PUBLIC_SLOTS(X) \
    X(Wrapper, _inner) X(Resource, _address) X(Event, _backlog) X(Event, _context) \
    X(Buffer, _context) X(Buffer, _nbytes) X(Queue, _staging)

/* Every slot of a BufferRef, an ArrayData and a Command, since the accelerator makes them. */
#define BUFFER_SLOTS(X) \
    X(Reference, handle) X(Reference, parent) X(Reference, release) \
    X(BufferRef, as_argument) X(BufferRef, capacity) X(BufferRef, context) \
    X(BufferRef, fast_context) X(BufferRef, host_address) X(BufferRef, idle_at) \
    X(BufferRef, is_poolable) X(BufferRef, is_writable) X(BufferRef, mapped) X(BufferRef, nbytes) \
    X(BufferRef, counted_in) X(BufferRef, pool) X(BufferRef, start) X(BufferRef, whole)
#define ARRAY_SLOTS(X) \
    X(ArrayData, buffer) X(ArrayData, checked_key) X(ArrayData, choice) X(ArrayData, direct) \
    X(ArrayData, dtype) X(ArrayData, is_broadcast) X(ArrayData, is_dense) X(ArrayData, layout) \
    X(ArrayData, queue)
#define COMMAND_SLOTS(X) \
    X(Command, address) X(Command, blocker) X(Command, context) X(Command, holds) \
    X(Command, is_flushed) X(Command, is_listed_in_order) X(Command, is_reported) X(Command, name) \
    X(Command, outcome) X(Command, parent) X(Command, subject) X(Command, timed_by) \
    X(Command, wait_list)

#define SLOTS(X) \
    PUBLIC_SLOTS(X) \
    BUFFER_SLOTS(X) \
    ARRAY_SLOTS(X) \
    COMMAND_SLOTS(X) \
    X(State, is_fast) \
    X(FreeList, by_size) X(FreeList, count) X(FreeList, nbytes) X(FreeList, permit) \
    X(Pool, free) X(Pool, limit) X(Pool, rounded) \
    X(ContextRef, address) X(ContextRef, failures_spread) X(ContextRef, functions_address) \
    X(ContextRef, largest_prompt_transfer) X(ContextRef, pending_reads) X(ContextRef, spin_s) \
    X(KernelRef, address) X(KernelRef, subject) \
    X(Backlog, barrier) X(Backlog, commands) X(Backlog, dropped) X(Backlog, enqueuing) \
    X(Backlog, failed) X(Backlog, in_order) X(Backlog, is_shared) X(Backlog, is_sweeping) \
    X(Backlog, queue_address) X(Backlog, sweep_at) X(Backlog, blocker) X(Backlog, context_address) \
    X(Submitter, backlog) X(Submitter, context) X(Submitter, device_key) \
    X(Submitter, cached_calls) X(Submitter, pool) X(Submitter, public_context) \
    X(Submitter, reference) \
    X(Staging, idle) X(Staging, largest_whole_read) X(Staging, smallest_in_pieces) \
    X(LocalMemory, count) X(LocalMemory, nbytes)

/* These are imported only with the first Program, and `link_kernels` finds them then. */
#define KERNEL_OBJECTS(X) \
    X(clobj._kernels.binding, Binding) X(clobj._kernels.binding, UNSET) \
    X(clobj._kernels.launcher, Launcher) \
    X(clobj._kernels.kernel, Kernel)
#define KERNEL_SLOTS(X) \
    X(Binding, codes) X(Binding, current) X(Binding, kernel) X(Binding, keys) \
    X(Launcher, idle) X(Launcher, packed_limits)

/* And these with clobj.numpy, for `link_calls`. calls.c reads the tuples of cached_call.py too. */
#define CALL_OBJECTS(X) \
    X(clobj._arrays.fusing, fusing) \
    X(clobj._compute.call_cache, CONSTANTS) \
    X(clobj._compute.recorder, recorders)

/* Methods that it calls, keywords that it takes, and the names of OpenCL's commands. */
#define NAMES(X) \
    X(flush) X(trim) X(wait) X(watch) X(dtype) X(is_on) X(leave_busy) X(pop) X(raise_failure) \
    X(blocking) X(global_offset) X(local_size) X(offset) X(wait_for) \
    X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clFlush) \
    X(clSetKernelArg)
