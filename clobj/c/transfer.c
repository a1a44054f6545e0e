/* Queue.read and Queue.write for a Buffer or a contiguous Array, with Staging's small transfers. */
#include "speedups.h"

enum { READ, WRITE }; /* as in Calls.transfer */
enum { SHAPE, STRIDES, OFFSET }; /* the fields of a Layout */

#define LARGE_COPY 65536 /* worth letting other threads run */
#define SMALLEST_PIECE 262144
#define MOST_PIECES 4

typedef struct {
    int direction;
    PyObject *queue, *mem, *host, *blocking, *wait_for;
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
    PyObject *shape = PyTuple_GET_ITEM(SLOT(array, Array, _layout), SHAPE);
    if (!IS(host, ndarray) || PyTuple_GET_SIZE(shape) != view->ndim) return 0;
    for (int i = 0; i < view->ndim; i++)
        if (PyLong_AsSsize_t(PyTuple_GET_ITEM(shape, i)) != view->shape[i]) return 0;
    PyObject *dtype = PyObject_GetAttr(host, names.dtype);
    Py_XDECREF(dtype); /* `host` keeps it */
    return dtype == SLOT(array, Array, _dtype);
}

/* The Block that the transfer is about, borrowed, and the offset in it. */
static PyObject *locate(const Transfer *transfer, const Submission *submission, size_t *offset) {
    const Py_buffer *view = PyMemoryView_GET_BUFFER(transfer->held);
    PyObject *mem = transfer->mem;
    size_t size;
    *offset = transfer->offset;
    if (IS(mem, Array)) {
        PyObject *is_broadcast = SLOT(mem, Array, _is_broadcast);
        if (*offset || !is_broadcast || SLOT(mem, Array, _is_dense) != Py_True) return NULL;
        if (transfer->direction == WRITE && is_broadcast != Py_False) return NULL;
        if (!matches(mem, transfer->host, view)) return NULL;
        if (!read_count(PyTuple_GET_ITEM(SLOT(mem, Array, _layout), OFFSET), LLONG_MAX, offset))
            return NULL;
        mem = SLOT(mem, Array, _buffer);
    } else if (!is_plain_data(view)) {
        return NULL;
    }
    PyObject *block = block_of(mem, submission);
    if (!block || !read_count(SLOT(block, Block, nbytes), LLONG_MAX, &size)) return NULL;
    return *offset + transfer->size <= size ? block : NULL;
}

/* Enqueues `size` bytes from `start`, between the device and the memoryview `carrier`. */
static PyObject *submit(const Transfer *transfer, PyObject *carrier, size_t start, size_t size) {
    int direction = transfer->direction;
    PyObject *name = direction == READ ? names.clEnqueueReadBuffer : names.clEnqueueWriteBuffer;
    char *pointer = (char *)PyMemoryView_GET_BUFFER(carrier)->buf + start;
    Submission submission;
    size_t offset;
    void *memory;
    int32_t code;
    if (!begin_submission(&submission, transfer->queue, transfer->wait_for, name))
        return abandon_submission(&submission);
    PyObject *block = locate(transfer, &submission, &offset);
    if (!block) return abandon_submission(&submission);
    Py_INCREF(block);
    memcpy(&memory, PyBytes_AS_STRING(SLOT(block, Block, argument)), sizeof memory);
    SET(submission.command, Command, holds, carrier);
    Py_BEGIN_ALLOW_THREADS
    code = submission.calls->transfer[direction](
        submission.queue, memory, 0, offset + start, size, pointer, WAIT_ARGUMENTS(&submission));
    Py_END_ALLOW_THREADS
    PyObject *event = end_submission(&submission, code, name);
    Py_DECREF(block);
    return event;
}

static int conclude(const Transfer *transfer, PyObject *event) {
    PyObject *same = PyObject_CallMethodObjArgs(
        transfer->queue, names._conclude, event, transfer->blocking, NULL);
    Py_XDECREF(same);
    return same != NULL;
}

static void copy(PyObject *to, PyObject *from, size_t start, size_t end) {
    char *target = PyMemoryView_GET_BUFFER(to)->buf, *source = PyMemoryView_GET_BUFFER(from)->buf;
    PyThreadState *thread = end - start < LARGE_COPY ? NULL : PyEval_SaveThread();
    memcpy(target + start, source + start, end - start);
    if (thread) PyEval_RestoreThread(thread);
}

/* The bus is about four times as quick as memcpy. So that it works while memcpy does, each piece
 * of a write is a quarter of the one before, and a read's are in the opposite order. */
static int cut(const Transfer *transfer, size_t edges[MOST_PIECES + 1]) {
    size_t whole = transfer->size, rest = whole;
    int count = 1;
    while (count < MOST_PIECES && rest >= SMALLEST_PIECE) count++, rest /= 4;
    for (int i = 1; i < count; i++) {
        int quarterings = transfer->direction == WRITE ? i : count - i;
        size_t part = (whole >> 2 * quarterings) & ~(size_t)4095;
        edges[i] = transfer->direction == WRITE ? whole - part : part;
    }
    edges[0] = 0;
    edges[count] = whole;
    return count;
}

/* `through` in _staging.py. Says whether a command may still be using the lane. */
static PyObject *through(const Transfer *transfer, PyObject *lane, int *is_in_use) {
    PyObject *events[MOST_PIECES];
    size_t edges[MOST_PIECES + 1];
    int count = cut(transfer, edges), begun = 0, ended = 0;
    for (; begun < count; begun++) {
        size_t start = edges[begun], end = edges[begun + 1];
        if (transfer->direction == WRITE) copy(lane, transfer->held, start, end);
        if (!(events[begun] = submit(transfer, lane, start, end - start))) break;
    }
    for (; begun == count && ended < count && conclude(transfer, events[ended]); ended++)
        if (transfer->direction == READ) copy(transfer->held, lane, edges[ended], edges[ended + 1]);
    *is_in_use = ended < begun || PyErr_Occurred();
    PyObject *event = ended == count ? Py_NewRef(events[count - 1]) : DECLINE;
    while (begun--) Py_DECREF(events[begun]);
    return event;
}

static PyObject *bounce(const Transfer *transfer) {
    PyObject *staging = SLOT(transfer->queue, Queue, _staging), *event = DECLINE;
    if (!IS(staging, Staging) || !PyList_GET_SIZE(SLOT(staging, Staging, idle))) return DECLINE;
    PyObject *idle = Py_NewRef(SLOT(staging, Staging, idle));
    PyObject *lane = PyList_GET_ITEM(idle, PyList_GET_SIZE(idle) - 1);
    Py_SET_SIZE(idle, PyList_GET_SIZE(idle) - 1); /* pops it, with the list's reference */
    PyObject *view = PyMemoryView_FromObject(lane);
    int is_in_use = !view;
    if (view && (size_t)PyMemoryView_GET_BUFFER(view)->len >= transfer->size)
        event = through(transfer, view, &is_in_use);
    if (!is_in_use && PyList_Append(idle, lane) < 0) PyErr_Clear();
    Py_XDECREF(view);
    Py_DECREF(lane);
    Py_DECREF(idle);
    return event;
}

#define SETTING(owner, kind, name) PyLong_AsSize_t(SLOT(owner, kind, name))

/* Staging.transfer's choice. */
static enum { DIRECT, BOUNCED, IN_PYTHON } route_of(const Transfer *transfer) {
    PyObject *queue = transfer->queue, *staging = SLOT(queue, Queue, _staging);
    PyObject *backlog = SLOT(queue, Queue, _backlog);
    size_t size = transfer->size;
    if (size > SETTING(SLOT(queue, Queue, _driver), Driver, largest_prompt_transfer))
        return IN_PYTHON;
    if (transfer->blocking == Py_False || !IS(staging, Staging)) return DIRECT;
    int is_small = size <= SETTING(staging, Staging, largest_bounce);
    if (transfer->direction == WRITE && is_small) {
        if (size < SETTING(staging, Staging, smallest_write)) return DIRECT;
        if (transfer->wait_for != Py_None || SLOT(backlog, Backlog, is_shared) != Py_False
            || PyList_GET_SIZE(SLOT(backlog, Backlog, commands)))
            return DIRECT;
    } else if (transfer->direction == WRITE) {
        if (size < SETTING(staging, Staging, smallest_shared_write)) return DIRECT;
    }
    PyObject *is_mapped = PyObject_CallOneArg(linked.is_mapped, transfer->host);
    Py_XDECREF(is_mapped);
    return is_mapped == Py_True ? DIRECT : is_mapped && is_small ? BOUNCED : IN_PYTHON;
}

static PyObject *run(PyObject *const *args, Py_ssize_t count, PyObject *keywords, int direction) {
    PyObject *const known[] = {names.offset, names.blocking, names.wait_for};
    PyObject *options[] = {NULL, Py_True, Py_None}, *event = DECLINE;
    if (count != 3 || !IS_A(args[0], Queue) || !SLOT(args[0], Queue, _staging)) return DECLINE;
    if (!read_keywords(keywords, args + count, known, options)) return DECLINE;
    Transfer transfer = {direction, args[0], args[1], args[2], options[1], options[2]};
    if (options[0] && !read_count(options[0], LLONG_MAX, &transfer.offset)) return DECLINE;
    if (!PyBool_Check(options[1]) || !(transfer.held = view_of(args[2], direction))) return DECLINE;
    transfer.size = (size_t)PyMemoryView_GET_BUFFER(transfer.held)->len;
    int route = route_of(&transfer);
    if (route == BOUNCED) event = bounce(&transfer);
    if (route == DIRECT && (event = submit(&transfer, transfer.held, 0, transfer.size))
        && !conclude(&transfer, event))
        Py_CLEAR(event);
    Py_DECREF(transfer.held);
    return event;
}

SHORTCUT(read) { return run(args, count, keywords, READ); }
SHORTCUT(write) { return run(args, count, keywords, WRITE); }
