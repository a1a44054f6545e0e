/* Queue.read and Queue.write for a Buffer or a contiguous Array, with Staging's reads and pieces. */
#include "speedups.h"

enum { READ, WRITE }; /* as in Calls.transfer */
enum { SHAPE, STRIDES, OFFSET }; /* the fields of a Layout */

#define LARGE_COPY 65536 /* worth letting other threads run */
#define SMALLEST_BLOCKING 131072
#define TINY 4096 /* not worth asking whether it is pinned already */

typedef struct {
    int direction;
    PyObject *queue, *staging; /* a Submitter, and a Staging or None */
    PyObject *mem; /* a public Buffer or Array, or for a piece a BufferRef */
    PyObject *host, *blocking, *wait_for;
    PyObject *held; /* a memoryview of `host`, which stops its owner from resizing it */
    size_t offset, size;
} Transfer;

static PyObject *view_of(PyObject *host, int direction) {
    int is_known = IS(host, ndarray) || PyBytes_CheckExact(host) || PyByteArray_CheckExact(host)
        || PyMemoryView_Check(host);
    PyObject *held = is_known ? PyMemoryView_FromObject(host) : NULL;
    if (!held) return PyErr_Clear(), NULL;
    Py_buffer *view = PyMemoryView_GET_BUFFER(held);
    if (!view->len || !PyBuffer_IsContiguous(view, 'C') || (direction == READ && view->readonly))
        Py_CLEAR(held);
    return held;
}

static int is_plain_data(const Py_buffer *view) {
    const char *format = view->format + (view->format[0] == 'Z');
    return format[0] && !format[1] && strchr("?bBhHiIlLqQefd", format[0]);
}

static int matches(PyObject *array, PyObject *host, const Py_buffer *view) {
    PyObject *shape = PyTuple_GET_ITEM(SLOT(array, ArrayData, layout), SHAPE);
    if (!IS(host, ndarray) || PyTuple_GET_SIZE(shape) != view->ndim) return 0;
    for (int i = 0; i < view->ndim; i++)
        if (PyLong_AsSsize_t(PyTuple_GET_ITEM(shape, i)) != view->shape[i]) return 0;
    PyObject *dtype = PyObject_GetAttr(host, names.dtype);
    Py_XDECREF(dtype); /* `host` keeps it */
    return dtype == SLOT(array, ArrayData, dtype);
}

/* The BufferRef that the transfer is about, borrowed, and the offset in it. */
static PyObject *locate(const Transfer *transfer, const Submission *submission, size_t *offset) {
    const Py_buffer *view = PyMemoryView_GET_BUFFER(transfer->held);
    PyObject *mem = transfer->mem;
    size_t size;
    *offset = transfer->offset;
    if (IS_A(mem, Array)) {
        mem = INNER(mem);
        if (*offset || !IS(mem, ArrayData) || SLOT(mem, ArrayData, is_dense) != Py_True) return NULL;
        if (transfer->direction == WRITE && SLOT(mem, ArrayData, is_broadcast) != Py_False)
            return NULL;
        if (!matches(mem, transfer->host, view)) return NULL;
        if (!read_count(PyTuple_GET_ITEM(SLOT(mem, ArrayData, layout), OFFSET), LLONG_MAX, offset))
            return NULL;
        mem = HELD(mem, ArrayData, buffer);
    } else if (!is_plain_data(view)) {
        return NULL;
    }
    PyObject *buffer = if_fast(IS(mem, Buffer) ? INNER(mem) : mem, submission);
    if (!buffer || !read_count(SLOT(buffer, BufferRef, nbytes), LLONG_MAX, &size)) return NULL;
    PyObject *whole = SLOT(buffer, BufferRef, whole);
    PyObject *mapped = SLOT(whole == Py_None ? buffer : whole, BufferRef, mapped);
    if (mapped != Py_None && PyList_GET_SIZE(mapped)) return NULL; /* `host` may be a view of it */
    return *offset + transfer->size <= size ? buffer : NULL;
}

/* Enqueues it, between the device and the memoryview `carrier`. */
static PyObject *submit(const Transfer *transfer, PyObject *carrier, uint32_t driver_waits) {
    int direction = transfer->direction;
    PyObject *name = direction == READ ? names.clEnqueueReadBuffer : names.clEnqueueWriteBuffer;
    void *pointer = PyMemoryView_GET_BUFFER(carrier)->buf;
    Submission submission;
    size_t offset;
    void *memory;
    int32_t code;
    if (!begin_submission(&submission, transfer->queue, transfer->wait_for, name))
        return abandon_submission(&submission);
    PyObject *buffer = locate(transfer, &submission, &offset);
    if (!buffer) return abandon_submission(&submission);
    Py_INCREF(buffer);
    memcpy(&memory, PyBytes_AS_STRING(SLOT(buffer, BufferRef, as_argument)), sizeof memory);
    driver_waits &= !PySet_GET_SIZE(linked.busy); /* a finalizer may have enqueued something */
    SET(submission.command, Command, holds, carrier);
    Py_BEGIN_ALLOW_THREADS
    code = submission.calls->transfer[direction](
        submission.queue, memory, driver_waits, offset, transfer->size, pointer,
        WAIT_ARGUMENTS(&submission));
    Py_END_ALLOW_THREADS
    PyObject *event = end_submission(&submission, code, name);
    Py_DECREF(buffer);
    return event;
}

/* Submits it, and then does Submitter.wait or Submitter.watch. */
static PyObject *carry(const Transfer *transfer, PyObject *carrier, int driver_waits) {
    PyObject *event = submit(transfer, carrier, (uint32_t)driver_waits), *kind, *error, *traceback;
    if (!event) return NULL;
    int blocks = transfer->blocking == Py_True;
    if (blocks && wait_briefly(INNER(event), SLOT(event, Event, _backlog))) return event;
    PyErr_Fetch(&kind, &error, &traceback); /* the host's memory must be let go even after one */
    PyObject *method = blocks && !kind ? names.wait : names.watch;
    PyObject *result = PyObject_CallMethodOneArg(transfer->queue, method, INNER(event));
    if (kind || !result) Py_CLEAR(event);
    Py_XDECREF(result);
    if (kind) PyErr_Restore(kind, error, traceback);
    return event;
}

/* A whole read through one pinned array, as in Staging.transfer. */
static PyObject *read_staged(const Transfer *transfer) {
    PyObject *staging = transfer->staging, *event = DECLINE;
    PyObject *pinned = IS(staging, Staging) ? pop_last(SLOT(staging, Staging, idle)) : NULL;
    if (!pinned) return DECLINE;
    PyObject *view = PyMemoryView_FromObject(pinned);
    if (view && (size_t)PyMemoryView_GET_BUFFER(view)->len >= transfer->size)
        event = carry(transfer, view, 0);
    if (event) {
        PyThreadState *thread = transfer->size < LARGE_COPY ? NULL : PyEval_SaveThread();
        void *host = PyMemoryView_GET_BUFFER(transfer->held)->buf;
        memcpy(host, PyMemoryView_GET_BUFFER(view)->buf, transfer->size);
        if (thread) PyEval_RestoreThread(thread);
    }
    /* After an exception, a command may still be using the array. */
    if (!PyErr_Occurred()) put_back(SLOT(staging, Staging, idle), pinned);
    Py_XDECREF(view);
    Py_DECREF(pinned);
    return event;
}

#define SETTING(owner, kind, name) PyLong_AsSize_t(SLOT(owner, kind, name))

typedef enum { IN_PYTHON, DIRECT, BLOCKING, STAGED } Route;

static Route choose(PyObject *answer, Route if_true, Route if_false) {
    Py_XDECREF(answer);
    return !answer ? IN_PYTHON : answer == Py_True ? if_true : if_false;
}

/* Staging.transfer's choice. Between its sizes, a GPU's driver is quickest if it may block. That
 * is deaf to Ctrl-C, so it is done only where nothing can come before these few MiB. */
static Route route_of(const Transfer *transfer) {
    PyObject *queue = transfer->queue, *staging = transfer->staging;
    PyObject *context = SLOT(queue, Submitter, context);
    size_t size = transfer->size;
    if (size > SETTING(context, ContextRef, largest_prompt_transfer)) return IN_PYTHON;
    PyObject *reads = SLOT(context, ContextRef, pending_reads);
    if (transfer->direction == WRITE && reads != Py_None && PyList_GET_SIZE(reads)) return IN_PYTHON;
    if (transfer->blocking == Py_False || !IS(staging, Staging)) return DIRECT;
    if (size >= SETTING(staging, Staging, smallest_in_pieces))
        return choose(PyObject_CallOneArg(linked.is_mapped, transfer->host), DIRECT, IN_PYTHON);
    if (transfer->direction == READ && size <= SETTING(staging, Staging, largest_whole_read))
        return size < TINY ? STAGED
            : choose(PyObject_CallOneArg(linked.is_mapped, transfer->host), DIRECT, STAGED);
    if (size < SMALLEST_BLOCKING || transfer->wait_for != Py_None
        || SLOT(SLOT(queue, Submitter, backlog), Backlog, is_shared) != Py_False)
        return DIRECT;
    return choose(PyObject_CallNoArgs(linked.is_alone), BLOCKING, DIRECT);
}

static PyObject *run(PyObject *const *args, Py_ssize_t count, PyObject *keywords, int direction) {
    PyObject *const known[] = {names.offset, names.blocking, names.wait_for};
    PyObject *options[] = {NULL, Py_True, Py_None}, *event = DECLINE;
    if (count != 3 || !read_keywords(keywords, args + count, known, options)) return DECLINE;
    Transfer transfer = {direction, NULL, NULL, args[1], args[2], options[1], options[2]};
    if (options[0] && !read_count(options[0], LLONG_MAX, &transfer.offset)) return DECLINE;
    if (!PyBool_Check(options[1]) || !(transfer.held = view_of(args[2], direction))) return DECLINE;
    transfer.size = (size_t)PyMemoryView_GET_BUFFER(transfer.held)->len;
    if ((transfer.queue = submitter_of(args[0]))) {
        transfer.staging = Py_XNewRef(HELD(args[0], Queue, _staging));
        Route route = route_of(&transfer);
        if (route == STAGED) event = read_staged(&transfer);
        else if (route != IN_PYTHON) event = carry(&transfer, transfer.held, route == BLOCKING);
        Py_XDECREF(transfer.staging);
        Py_DECREF(transfer.queue);
    }
    Py_DECREF(transfer.held);
    return event;
}

SHORTCUT(read) { return run(args, count, keywords, READ); }
SHORTCUT(write) { return run(args, count, keywords, WRITE); }

SHORTCUT(move_piece) {
    if (count != 5 || !IS(args[0], Submitter)) return DECLINE;
    Transfer transfer = {args[4] == Py_True, args[0], Py_None, args[1], args[3], Py_True, Py_None};
    if (!read_count(args[2], LLONG_MAX, &transfer.offset)) return DECLINE;
    if (!(transfer.held = view_of(args[3], transfer.direction))) return DECLINE;
    transfer.size = (size_t)PyMemoryView_GET_BUFFER(transfer.held)->len;
    PyObject *event = carry(&transfer, transfer.held, 0);
    Py_DECREF(transfer.held);
    if (event) Py_SETREF(event, Py_NewRef(Py_None));
    return event;
}
