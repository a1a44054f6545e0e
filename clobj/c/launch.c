/* Kernel.__call__ with Binding.launch, the launches of a CachedCall, and launch_all. */
#include "speedups.h"

#include <float.h>
#include <math.h>

#define MOST_ARGUMENTS 64
#define MOST_WORK (1LL << 40) /* so that no sum or product here overflows */

typedef struct {
    PyObject *mark;   /* what stands for it in Binding.current; NULL if the argument is set already */
    PyObject *buffer; /* kept until the launch is enqueued */
    size_t size;
    const void *pointer;
    union { int8_t b; int16_t h; int32_t i; int64_t q; float f; double d; } number;
} Argument;

/* The rank of an int or a tuple of ints, or 0. */
static size_t read_sizes(PyObject *given, size_t sizes[3]) {
    if (!PyTuple_CheckExact(given)) return read_count(given, MOST_WORK, sizes);
    Py_ssize_t rank = PyTuple_GET_SIZE(given);
    for (Py_ssize_t i = 0; i < rank; i++)
        if (i == 3 || !read_count(PyTuple_GET_ITEM(given, i), MOST_WORK, sizes + i)) return 0;
    return (size_t)rank;
}

static int fits_local(const Limits *limits, const Launch *launch) {
    uint64_t items = 1;
    for (size_t i = 0; i < 3; i++) {
        uint64_t size = i < launch->rank ? launch->local[i] : 1;
        if (limits->required[0] && size != limits->required[i]) return 0;
        if (!size || size > limits->work_item_sizes[i] || size > (1 << 20)) return 0;
        if (size > 1 && limits->uniform && launch->global[i] % size) return 0;
        items *= size;
    }
    return items <= limits->work_group_size;
}

/* Limits.geometry. Returns 0 for all that it would refuse, and for a launch with nothing to do. */
static int measure(
    const Limits *limits, PyObject *global, PyObject *local, PyObject *offset, Launch *launch
) {
    size_t rank = launch->rank = read_sizes(global, launch->global);
    uint64_t items = 1, furthest = 0;
    if (!rank || (offset != Py_None && read_sizes(offset, launch->offset) != rank)) return 0;
    if (local != Py_None && read_sizes(local, launch->local) != rank) return 0;
    for (size_t i = 0; i < rank; i++) {
        if (!launch->global[i] || (i && launch->global[i] > MOST_WORK / items)) return 0;
        items *= launch->global[i];
        if (launch->offset[i] > furthest) furthest = launch->offset[i];
        if (local == Py_None) launch->local[i] = (size_t)limits->required[i];
    }
    if (items + furthest > limits->most_work_items || items > limits->most_work_groups) return 0;
    if (local != Py_None || limits->required[0]) return fits_local(limits, launch);
    if (launch->global[0] <= limits->usual_group_size) {
        launch->local[0] = launch->global[0];
        launch->local[1] = launch->local[2] = 1;
    }
    return 1;
}

static uint64_t group_size(const Launch *launch) {
    uint64_t items = 1;
    for (size_t i = 0; i < launch->rank; i++) items *= launch->local[i];
    return items;
}

static int32_t enqueue(
    const Calls *calls, void *queue, const Launch *launch, uint32_t waits, void *const *wait_list,
    void **event
) {
    const size_t *offset = launch->offset, *local = launch->local[0] ? launch->local : NULL;
    return calls->launch(
        queue, launch->kernel, (uint32_t)launch->rank,
        offset[0] || offset[1] || offset[2] ? offset : NULL, launch->global, local, waits,
        wait_list, event);
}

static int read_integer(PyObject *value, long long *number) {
    int overflow = 0;
    /* Only NumPy's own classes, whose __index__ runs no Python code. */
    if (!PyLong_CheckExact(value)
        && (!IS_A(value, integer) || PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE)))
        return 0;
    *number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (*number == -1 && PyErr_Occurred()) return PyErr_Clear(), 0;
    return !overflow;
}

static int pack_integer(char kind, PyObject *value, Argument *argument) {
    long long number;
    if (!read_integer(value, &number)) return 0;
#define STORE(code, member, low, high) \
    case code: \
        argument->number.member = number; \
        argument->size = sizeof argument->number.member; \
        return low <= number && number <= high;
    switch (kind) {
        STORE('b', b, INT8_MIN, INT8_MAX) STORE('B', b, 0, UINT8_MAX)
        STORE('h', h, INT16_MIN, INT16_MAX) STORE('H', h, 0, UINT16_MAX)
        STORE('i', i, INT32_MIN, INT32_MAX) STORE('I', i, 0, UINT32_MAX)
        STORE('q', q, INT64_MIN, INT64_MAX) STORE('Q', q, 0, INT64_MAX)
    }
    return 0;
}

static int pack_real(char kind, PyObject *value, Argument *argument) {
    long long whole;
    double number;
    if (PyFloat_Check(value) && !PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE))
        number = PyFloat_AS_DOUBLE(value);
    else if (read_integer(value, &whole)) number = (double)whole;
    else return 0;
    if (kind == 'f' && isfinite(number) && fabs(number) > FLT_MAX) return 0;
    if (kind == 'f') argument->number.f = (float)number;
    else argument->number.d = number;
    argument->size = kind == 'f' ? sizeof(float) : sizeof(double);
    return 1;
}

/* A NumPy scalar of the parameter's own type. */
static int pack_as_it_is(PyObject *value, Argument *argument) {
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) return PyErr_Clear(), 0;
    argument->size = (size_t)view.len;
    int fits = argument->size <= sizeof argument->number;
    if (fits) memcpy(&argument->number, view.buf, argument->size);
    PyBuffer_Release(&view);
    return fits;
}

/* `kind` is NumPy's scalar of the parameter's type. */
static int pack_number(char code, PyObject *kind, PyObject *value, Argument *argument) {
    argument->pointer = &argument->number;
    if ((PyObject *)Py_TYPE(value) == kind) return pack_as_it_is(value, argument);
    return (code == 'f' || code == 'd' ? pack_real : pack_integer)(code, value, argument);
}

static int take_local(PyObject *value, PyObject *ctype, Argument *argument, uint64_t *total) {
    size_t size, item, alignment;
    value = IS(value, Local) ? INNER(value) : NULL;
    if (!IS(value, LocalMemory) || !read_count(PyTuple_GET_ITEM(ctype, 1), 1 << 10, &item)) return 0;
    if (!read_count(PyTuple_GET_ITEM(ctype, 2), 1 << 10, &alignment) || !alignment) return 0;
    if (read_count(SLOT(value, LocalMemory, count), 1 << 20, &size)) size *= item;
    else if (!read_count(SLOT(value, LocalMemory, nbytes), 1 << 30, &size)) return 0;
    argument->size = size;
    *total += (size + alignment - 1) / alignment * alignment;
    return size > 0;
}

/* What is inside a Buffer, or inside that of an Array that has been checked for `key`. */
static PyObject *buffer_in(PyObject *value, PyObject *key) {
    if (IS(value, Buffer)) return INNER(value);
    PyObject *data = IS_A(value, Array) ? INNER(value) : NULL;
    if (!IS(data, ArrayData) || SLOT(data, ArrayData, checked_key) != key) return NULL;
    return inside_buffer(HELD(data, ArrayData, direct));
}

/* Converts every argument, and changes nothing. All that it refers to is borrowed. */
static int convert(
    PyObject *binding, PyObject *const *values, const Submission *submission, const Limits *limits,
    Argument *argument
) {
    PyObject *current = SLOT(binding, Binding, current), *keys = SLOT(binding, Binding, keys);
    const Py_UCS1 *codes = PyUnicode_1BYTE_DATA(SLOT(binding, Binding, codes));
    uint64_t local_bytes = limits->own_local_bytes;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keys); i++, argument++) {
        PyObject *value = values[i], *key = PyTuple_GET_ITEM(keys, i), *mark = linked.UNSET;
        char code = (char)codes[i];
        argument->buffer = NULL;
        argument->pointer = NULL;
        if (code == '*') {
            argument->size = sizeof(void *);
            if (!IS(value, Null)) {
                if (!(argument->buffer = if_fast(buffer_in(value, key), submission))) return 0;
                mark = SLOT(argument->buffer, BufferRef, as_argument);
                argument->pointer = PyBytes_AS_STRING(mark);
            }
        } else if (code == '@') {
            if (!take_local(value, key, argument, &local_bytes)) return 0;
        } else if (value == PyList_GET_ITEM(current, i)) {
            mark = value;
        } else {
            if (code == '?' || !pack_number(code, key, value, argument)) return 0;
            if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) mark = value;
        }
        argument->mark = mark != linked.UNSET && mark == PyList_GET_ITEM(current, i) ? NULL : mark;
    }
    return local_bytes <= limits->local_bytes;
}

static void remember(PyObject *current, Py_ssize_t index, PyObject *mark) {
    PyObject *old = PyList_GET_ITEM(current, index);
    PyList_SET_ITEM(current, index, Py_NewRef(mark));
    Py_DECREF(old);
}

/* A Binding that one launch has to itself, and the launcher's list that it goes back to. */
typedef struct { PyObject *binding, *idle; } Taken;

/* Returns whether there is one for `count` arguments on this queue. */
static int take_binding(
    Taken *taken, PyObject *launcher, PyObject *queue, Py_ssize_t count, Limits *limits
) {
    PyObject *idle = IS(launcher, Launcher) ? HELD(launcher, Launcher, idle) : NULL;
    if (!idle || !PyList_CheckExact(idle)) return 0;
    PyObject *packed = PyDict_GetItemWithError(
        SLOT(launcher, Launcher, packed_limits), SLOT(queue, Submitter, device_key));
    PyObject *binding = taken->binding = packed ? pop_last(idle) : NULL;
    if (!binding) return 0;
    taken->idle = Py_NewRef(idle);
    memcpy(limits, PyBytes_AS_STRING(packed), sizeof *limits);
    return PyTuple_GET_SIZE(SLOT(binding, Binding, keys)) == count
        && is_alive(SLOT(binding, Binding, kernel));
}

static PyObject *abandon_launch(Taken *taken, Submission *submission) {
    if (taken->binding) {
        put_back(taken->idle, taken->binding);
        Py_DECREF(taken->binding);
        Py_DECREF(taken->idle);
    }
    return abandon_submission(submission);
}

static PyObject *run(
    Taken *taken, Submission *submission, const Limits *limits, Launch *launch,
    Argument *arguments, Py_ssize_t count
) {
    PyObject *binding = taken->binding, *idle = taken->idle;
    PyObject *current = SLOT(binding, Binding, current), *failed_command = names.clSetKernelArg;
    const Calls *calls = submission->calls;
    int32_t code = 0;
    PyObject *kernel = SLOT(binding, Binding, kernel);
    launch->kernel = pointer_in(SLOT(kernel, KernelRef, address));
    SET(submission->command, Command, subject, SLOT(kernel, KernelRef, subject));
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_XINCREF(arguments[i].buffer);
        if (arguments[i].mark) remember(current, i, arguments[i].mark);
    }

    Py_BEGIN_ALLOW_THREADS
    for (uint32_t i = 0; i < count && !code; i++) {
        const Argument *each = arguments + i;
        if (each->mark) code = calls->set_argument(launch->kernel, i, each->size, each->pointer);
    }
    if (!code) {
        failed_command = names.clEnqueueNDRangeKernel;
        code = enqueue(calls, submission->queue, launch, WAIT_ARGUMENTS(submission));
    }
    Py_END_ALLOW_THREADS

    for (Py_ssize_t i = 0; code && i < count; i++) remember(current, i, linked.UNSET);
    put_back(idle, binding);
    /* Python tries again, and says why if that fails too. */
    PyObject *event = code && group_size(launch) > limits->sure_group_size
        ? abandon_submission(submission) : end_submission(submission, code, failed_command);
    /* Only now that the command is in its backlog may a buffer go back to the pool. */
    for (Py_ssize_t i = 0; i < count; i++) Py_XDECREF(arguments[i].buffer);
    Py_DECREF(binding);
    Py_DECREF(idle);
    return event;
}

static PyObject *launch_on(
    PyObject *queue, PyObject *const *args, Py_ssize_t count, PyObject *const options[3]
) {
    Argument arguments[MOST_ARGUMENTS];
    Submission submission;
    Launch launch = {0};
    Limits limits;
    Taken taken = {NULL};
    int is_ready = begin_submission(&submission, queue, options[2], names.clEnqueueNDRangeKernel)
        && take_binding(&taken, INNER(args[0]), queue, count - 3, &limits)
        && measure(&limits, args[2], options[0], options[1], &launch)
        && convert(taken.binding, args + 3, &submission, &limits, arguments);
    return is_ready ? run(&taken, &submission, &limits, &launch, arguments, count - 3)
                    : abandon_launch(&taken, &submission);
}

SHORTCUT(launch) {
    PyObject *const known[] = {names.local_size, names.global_offset, names.wait_for};
    PyObject *options[] = {Py_None, Py_None, Py_None};
    if (count < 3 || count > 3 + MOST_ARGUMENTS || !IS_A(args[0], Kernel)) return DECLINE;
    if (!read_keywords(keywords, args + count, known, options)) return DECLINE;
    PyObject *queue = submitter_of(args[1]);
    if (!queue) return DECLINE;
    PyObject *event = launch_on(queue, args, count, options);
    Py_DECREF(queue);
    return event;
}

/* Each of `given` is the place of a buffer, a NumberArgument, or bytes. */
static int convert_cached(
    PyObject *current, PyObject *given, PyObject *const *places, Argument *argument
) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(given); i++, argument++) {
        PyObject *each = PyTuple_GET_ITEM(given, i), *mark = each;
        argument->buffer = NULL; /* which the caller holds */
        if (PyTuple_Check(each)) {
            PyObject *number = places[PyLong_AsLong(PyTuple_GET_ITEM(each, 0))];
            char code = (char)PyUnicode_READ_CHAR(PyTuple_GET_ITEM(each, 1), 0);
            if (!pack_number(code, PyTuple_GET_ITEM(each, 2), number, argument)) return 0;
            argument->mark = linked.UNSET;
            continue;
        }
        if (PyLong_CheckExact(each)) mark = SLOT(places[PyLong_AsLong(each)], BufferRef, as_argument);
        argument->size = (size_t)PyBytes_GET_SIZE(mark);
        argument->pointer = PyBytes_AS_STRING(mark);
        argument->mark = mark == PyList_GET_ITEM(current, i) ? NULL : mark;
    }
    return 1;
}

int repeat_launch(PyObject *queue, PyObject *cached, PyObject *const *places) {
    enum { LAUNCHER, GLOBAL_SIZE, LOCAL_SIZE, ARGUMENTS };
    PyObject *given = PyTuple_GET_ITEM(cached, ARGUMENTS);
    Py_ssize_t count = PyTuple_GET_SIZE(given);
    Argument arguments[MOST_ARGUMENTS];
    Submission submission;
    Limits limits;
    Launch launch = {0};
    if (count > MOST_ARGUMENTS) return 0;
    PyObject *global = PyTuple_GET_ITEM(cached, GLOBAL_SIZE), *local = PyTuple_GET_ITEM(cached, LOCAL_SIZE);
    Taken taken = {NULL};
    int is_ready = begin_submission(&submission, queue, Py_None, names.clEnqueueNDRangeKernel)
        && take_binding(&taken, PyTuple_GET_ITEM(cached, LAUNCHER), queue, count, &limits)
        && measure(&limits, global, local, Py_None, &launch)
        && convert_cached(SLOT(taken.binding, Binding, current), given, places, arguments);
    PyObject *event = is_ready ? run(&taken, &submission, &limits, &launch, arguments, count)
                               : abandon_launch(&taken, &submission);
    Py_XDECREF(event);
    return event != NULL;
}

SHORTCUT(launch_all) {
    if (count != 4 || !IS(args[0], ContextRef)) return DECLINE;
    const Calls *calls = calls_of(args[0]);
    void *queue = pointer_in(args[1]);
    const Launch *launch = (const Launch *)PyBytes_AS_STRING(args[2]);
    const Launch *end = launch + PyBytes_GET_SIZE(args[2]) / sizeof *launch;
    int32_t code = 0;
    Py_BEGIN_ALLOW_THREADS
    while (launch < end && !code) code = enqueue(calls, queue, launch++, 0, NULL, NULL);
    Py_END_ALLOW_THREADS
    return PyLong_FromLong(code);
}
