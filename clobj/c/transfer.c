/* Queue.read and Queue.write for a Buffer or a contiguous Array, with Staging's small transfers. */
#include "speedups.h"

enum { READ, WRITE }; /* as in Calls.transfer */
enum { SHAPE, STRIDES, OFFSET }; /* the fields of a Layout */

#define LARGE_COPY 65536 /* worth letting other threads run */

/* A memoryview, which stops the owner from resizing it, of memory that can go as it is. */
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
    PyObject *shape = PyTuple_GET_ITEM(SLOT(array, Array, _layout), SHAPE);
    if (!IS(host, ndarray) || PyTuple_GET_SIZE(shape) != view->ndim) return 0;
    for (int i = 0; i < view->ndim; i++)
        if (PyLong_AsSsize_t(PyTuple_GET_ITEM(shape, i)) != view->shape[i]) return 0;
    PyObject *dtype = PyObject_GetAttr(host, names.dtype);
    Py_XDECREF(dtype); /* `host` keeps it */
    return dtype == SLOT(array, Array, _dtype);
}

/* The Block that the transfer is about, borrowed. `offset` comes in as the caller's. */
static PyObject *locate(
    PyObject *mem, PyObject *host, const Py_buffer *view, int direction,
    const Submission *submission, size_t *offset
) {
    if (IS(mem, Array)) {
        PyObject *is_broadcast = SLOT(mem, Array, _is_broadcast);
        if (*offset || !is_broadcast || (direction == WRITE && is_broadcast != Py_False)) return NULL;
        if (SLOT(mem, Array, _is_dense) != Py_True || !matches(mem, host, view)) return NULL;
        if (!read_count(PyTuple_GET_ITEM(SLOT(mem, Array, _layout), OFFSET), LLONG_MAX, offset))
            return NULL;
        mem = SLOT(mem, Array, _buffer);
    } else if (!is_plain_data(view)) {
        return NULL;
    }
    PyObject *block = block_of(mem, submission);
    size_t size;
    if (!block || !read_count(SLOT(block, Block, nbytes), LLONG_MAX, &size)) return NULL;
    return *offset + (size_t)view->len <= size ? block : NULL;
}

/* Staging.transfer's choice: 1 to go through a lane, 0 to go directly, -1 to leave it to Python. */
static int needs_a_lane(PyObject *queue, PyObject *host, Py_ssize_t size, int direction, int waits) {
    PyObject *staging = SLOT(queue, Queue, _staging), *backlog = SLOT(queue, Queue, _backlog);
    if (!IS(staging, Staging)) return 0;
    int is_small = size <= PyLong_AsSsize_t(SLOT(staging, Staging, largest_bounce));
    if (direction == WRITE && is_small) {
        if (size < PyLong_AsSsize_t(SLOT(staging, Staging, smallest_write)) || waits) return 0;
        if (PyList_GET_SIZE(SLOT(backlog, Backlog, commands))) return 0;
        if (SLOT(backlog, Backlog, is_shared) != Py_False) return 0;
    }
    PyObject *is_mapped = PyObject_CallOneArg(linked.is_mapped, host);
    Py_XDECREF(is_mapped);
    return is_mapped == Py_True ? 0 : is_mapped && is_small ? 1 : -1;
}

static void copy(void *to, const void *from, size_t size) {
    PyThreadState *thread = size < LARGE_COPY ? NULL : PyEval_SaveThread();
    memcpy(to, from, size);
    if (thread) PyEval_RestoreThread(thread);
}

/* `carrier` is a memoryview of the memory that the driver gets: the host's own, or a lane. */
static PyObject *submit(
    PyObject *const *args, PyObject *const options[3], PyObject *held, PyObject *carrier,
    int direction
) {
    PyObject *queue = args[0], *name =
        direction == READ ? names.clEnqueueReadBuffer : names.clEnqueueWriteBuffer;
    const Py_buffer *view = PyMemoryView_GET_BUFFER(held);
    size_t offset = 0, size = (size_t)view->len;
    void *pointer = PyMemoryView_GET_BUFFER(carrier)->buf, *memory;
    Submission submission;
    int32_t code;
    if (options[0] && !read_count(options[0], LLONG_MAX, &offset)) return DECLINE;
    if (!begin_submission(&submission, queue, options[2], name))
        return abandon_submission(&submission);
    PyObject *block = locate(args[1], args[2], view, direction, &submission, &offset);
    if (!block) return abandon_submission(&submission);
    Py_INCREF(block);
    memcpy(&memory, PyBytes_AS_STRING(SLOT(block, Block, argument)), sizeof memory);
    SET(submission.command, Command, holds, carrier);
    if (carrier != held && direction == WRITE) copy(pointer, view->buf, size);
    Py_BEGIN_ALLOW_THREADS
    code = submission.calls->transfer[direction](
        submission.queue, memory, 0, offset, size, pointer, WAIT_ARGUMENTS(&submission));
    Py_END_ALLOW_THREADS
    PyObject *event = end_submission(&submission, code, name);
    Py_DECREF(block);
    if (!event) return NULL;
    Py_SETREF(event, PyObject_CallMethodObjArgs(queue, names._conclude, event, options[1], NULL));
    if (event && carrier != held && direction == READ) copy(view->buf, pointer, size);
    return event;
}

static PyObject *bounce(PyObject *const *args, PyObject *options[3], PyObject *held, int direction) {
    PyObject *staging = SLOT(args[0], Queue, _staging);
    if (!IS(staging, Staging) || !PyList_GET_SIZE(SLOT(staging, Staging, idle))) return DECLINE;
    PyObject *idle = Py_NewRef(SLOT(staging, Staging, idle));
    PyObject *lane = PyList_GET_ITEM(idle, PyList_GET_SIZE(idle) - 1);
    Py_SET_SIZE(idle, PyList_GET_SIZE(idle) - 1); /* pops it, with the list's reference */
    PyObject *carrier = PyMemoryView_FromObject(lane), *event = NULL;
    if (carrier && PyMemoryView_GET_BUFFER(carrier)->len >= PyMemoryView_GET_BUFFER(held)->len)
        event = submit(args, options, held, carrier, direction);
    /* After an exception, a command may still be using the lane. */
    if (!PyErr_Occurred() && PyList_Append(idle, lane) < 0) PyErr_Clear();
    Py_XDECREF(carrier);
    Py_DECREF(lane);
    Py_DECREF(idle);
    return event;
}

static PyObject *transfer(PyObject *const *args, Py_ssize_t count, PyObject *keywords, int direction) {
    PyObject *const known[] = {names.offset, names.blocking, names.wait_for};
    PyObject *options[] = {NULL, Py_True, Py_None}, *queue = args[0], *event = DECLINE;
    if (count != 3 || !IS_A(queue, Queue) || !SLOT(queue, Queue, _staging)) return DECLINE;
    if (!read_keywords(keywords, args + count, known, options)) return DECLINE;
    PyObject *held = PyBool_Check(options[1]) ? view_of(args[2], direction) : NULL;
    if (!held) return DECLINE;
    Py_ssize_t size = PyMemoryView_GET_BUFFER(held)->len;
    if (size <= PyLong_AsSsize_t(SLOT(SLOT(queue, Queue, _driver), Driver, largest_prompt_transfer))) {
        int choice = options[1] == Py_False
            ? 0 : needs_a_lane(queue, args[2], size, direction, options[2] != Py_None);
        if (choice == 0) event = submit(args, options, held, held, direction);
        if (choice == 1) event = bounce(args, options, held, direction);
    }
    Py_DECREF(held);
    return event;
}

SHORTCUT(read) { return transfer(args, count, keywords, READ); }
SHORTCUT(write) { return transfer(args, count, keywords, WRITE); }
