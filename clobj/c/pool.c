/* An array's memory: BufferRef.pooled and __del__ with the Pool's part in each, and `empty`. */
#include "speedups.h"

/* Pool.capacity_for, as a new reference. */
static PyObject *capacity_for(PyObject *pool, PyObject *nbytes) {
    PyObject *rounded = SLOT(pool, Pool, rounded), *capacity = Py_NewRef(nbytes);
    size_t size, step = 1;
    if (!PySet_GET_SIZE(rounded) || !read_count(nbytes, 1LL << 62, &size)) return capacity;
    while (size / step >= 16) step *= 2;
    PyObject *largest = PyLong_FromSize_t((size + step - 1) / step * step);
    if (!largest || (PySet_Contains(rounded, largest) == 1
                     && PyObject_RichCompareBool(largest, HELD(pool, Pool, limit), Py_LE) == 1))
        Py_SETREF(capacity, largest);
    else Py_DECREF(largest);
    return capacity;
}

/* BufferRef.is_idle, with no asking. */
static int is_idle(PyObject *buffer, PyObject *but_for) {
    PyObject *ends = SLOT(buffer, BufferRef, idle_at);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(ends); i++) {
        PyObject *end = PySequence_Fast_GET_ITEM(ends, i), *backlog = PyTuple_GET_ITEM(end, 0);
        long long position = PyLong_AsLongLong(PyTuple_GET_ITEM(end, 1));
        if (backlog != but_for && NUMBER(backlog, Backlog, dropped) < position) return 0;
    }
    return 1;
}

static int count_in(PyObject *free, long long buffers, long long nbytes) {
    return ADD_TO(free, FreeList, count, buffers) && ADD_TO(free, FreeList, nbytes, nbytes);
}

PyObject *pooled(PyObject *queue, PyObject *nbytes, PyObject *behind) {
    PyObject *pool = SLOT(queue, Submitter, pool), *free = HELD(pool, Pool, free), *buffer = NULL;
    if (!take_permit(SLOT(free, FreeList, permit))) return NULL;
    PyObject *by_size = SLOT(free, FreeList, by_size), *capacity = capacity_for(pool, nbytes);
    PyObject *buffers = capacity ? PyDict_GetItemWithError(by_size, capacity) : NULL;
    Py_ssize_t size = buffers ? PyList_GET_SIZE(buffers) : 0, place = behind ? size - 1 : 0;
    if (size && is_idle(PyList_GET_ITEM(buffers, place), behind)) {
        long long taken = PyLong_AsLongLong(capacity);
        buffer = Py_NewRef(PyList_GET_ITEM(buffers, place));
        int code = size == 1 ? PyDict_DelItem(by_size, capacity)
                             : PyList_SetSlice(buffers, place, place + 1, NULL);
        if (!code && count_in(free, -1, -taken)) {
            SET(buffer, BufferRef, pool, pool);
            SET(buffer, BufferRef, nbytes, nbytes);
            SET(buffer, BufferRef, is_poolable, Py_True);
            SET(buffer, BufferRef, idle_at, linked.empty_tuple);
        } else {
            Py_CLEAR(buffer);
        }
    }
    return_permit(SLOT(free, FreeList, permit));
    Py_XDECREF(capacity);
    return buffer;
}

/* ends_in. A sweep under way can only make a position later. */
static PyObject *ends_in(PyObject *context) {
    if (PySet_Size(linked.leaving)) return NULL; /* which is rare, and left to Python */
    PyObject *ends = PySequence_List(linked.busy);
    void *address = pointer_in(SLOT(context, ContextRef, address));
    for (Py_ssize_t i = ends ? PyList_GET_SIZE(ends) : 0; i--;) {
        PyObject *backlog = PyList_GET_ITEM(ends, i);
        long long end = PyList_GET_SIZE(SLOT(backlog, Backlog, commands));
        end += NUMBER(backlog, Backlog, dropped);
        int code;
        if (pointer_in(SLOT(backlog, Backlog, context_address)) == address) {
            PyObject *pair = Py_BuildValue("OL", backlog, end);
            code = pair ? PyList_SetItem(ends, i, pair) : -1;
        } else {
            code = PyList_SetSlice(ends, i, i + 1, NULL);
        }
        if (code) return Py_DECREF(ends), NULL;
    }
    return ends;
}

/* Pool.keep, with the permit, where nothing has to make way. It runs no Python code. */
static int keep(
    PyObject *free, PyObject *dying, PyObject *successor, PyObject *ends, PyObject *no_buffers
) {
    PyObject *pool = SLOT(dying, BufferRef, pool);
    PyObject *by_size = SLOT(free, FreeList, by_size), *capacity = SLOT(dying, BufferRef, capacity);
    long long nbytes = PyLong_AsLongLong(capacity);
    size_t limit;
    if (!read_count(HELD(pool, Pool, limit), LLONG_MAX, &limit) || !nbytes
        || NUMBER(free, FreeList, nbytes) + nbytes > (long long)limit
        || NUMBER(free, FreeList, count) >= PyLong_AsLongLong(linked.MOST_BUFFERS))
        return 0;
#define COPY(kind, name) FILL(successor, kind, name, SLOT(dying, kind, name));
    BUFFER_SLOTS(COPY)
    SET(dying, Reference, handle, Py_None);
    SET(dying, BufferRef, pool, Py_None);
    SET(successor, BufferRef, pool, Py_None);
    SET(successor, BufferRef, mapped, Py_None);
    SET(successor, BufferRef, fast_context, SLOT(SLOT(dying, BufferRef, context), ContextRef, address));
    SET(successor, BufferRef, idle_at, ends);

    PyObject *buffers = PyDict_GetItemWithError(by_size, capacity);
    Py_INCREF(buffers = buffers ? buffers : no_buffers);
    int is_listed = (buffers == no_buffers || !PyDict_DelItem(by_size, capacity))
        && !PyList_Append(buffers, successor) && !PyDict_SetItem(by_size, capacity, buffers);
    Py_DECREF(buffers);
    return is_listed && count_in(free, 1, nbytes);
}

SHORTCUT(back_to_pool) {
    PyObject *dying = args[0];
    if (!IS(dying, BufferRef) || SLOT(dying, BufferRef, is_poolable) != Py_True) return DECLINE;
    if (!IS(SLOT(dying, BufferRef, pool), Pool) || !is_alive(dying)) return DECLINE;
    /* Allocating may run finalizers, so it comes before the pool is looked at. */
    PyObject *ends = ends_in(SLOT(dying, BufferRef, context));
    PyObject *no_buffers = ends ? PyList_New(0) : NULL;
    PyObject *successor = no_buffers ? PyType_GenericAlloc(TYPE(BufferRef), 0) : NULL;
    PyObject *free = HELD(SLOT(dying, BufferRef, pool), Pool, free);
    int is_kept = 0;
    if (successor && take_permit(SLOT(free, FreeList, permit))) {
        Py_INCREF(free); /* since the dying buffer may be the last to hold the pool */
        is_kept = keep(free, dying, successor, ends, no_buffers);
        return_permit(SLOT(free, FreeList, permit));
        Py_DECREF(free);
    }
    Py_XDECREF(ends);
    Py_XDECREF(no_buffers);
    Py_XDECREF(successor);
    return is_kept ? Py_NewRef(Py_None) : DECLINE;
}

/* new_buffer, ArrayData.filling and wrapped. */
PyObject *new_array(
    PyObject *kind, PyObject *queue, PyObject *context, PyObject *inner, PyObject *layout,
    PyObject *dtype
) {
    void *handle;
    memcpy(&handle, PyBytes_AS_STRING(SLOT(inner, BufferRef, as_argument)), sizeof handle);
    PyObject *address = PyLong_FromVoidPtr(handle);
    PyObject *buffer = address ? PyType_GenericAlloc(TYPE(Buffer), 0) : NULL;
    PyObject *data = buffer ? PyType_GenericAlloc(TYPE(ArrayData), 0) : NULL;
    PyObject *array = data ? PyType_GenericAlloc((PyTypeObject *)kind, 0) : NULL;
    if (array) {
        FILL(buffer, Wrapper, _inner, inner);
        FILL(buffer, Resource, _address, address);
        FILL(buffer, Buffer, _context, context);
        FILL(buffer, Buffer, _nbytes, SLOT(inner, BufferRef, nbytes));
        FILL(data, ArrayData, queue, queue);
        FILL(data, ArrayData, layout, layout);
        FILL(data, ArrayData, dtype, dtype);
        FILL(data, ArrayData, buffer, buffer);
        FILL(data, ArrayData, direct, buffer);
        FILL(data, ArrayData, checked_key, dtype);
        FILL(data, ArrayData, is_dense, Py_True);
        FILL(data, ArrayData, is_broadcast, Py_False);
        FILL(data, ArrayData, choice, Py_None);
        FILL(array, Wrapper, _inner, data);
    }
    Py_XDECREF(address);
    Py_XDECREF(buffer);
    Py_XDECREF(data);
    return array;
}

int is_tuple_of_ints(PyObject *value) {
    if (!PyTuple_CheckExact(value)) return 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(value); i++)
        if (!PyLong_CheckExact(PyTuple_GET_ITEM(value, i))) return 0;
    return 1;
}

SHORTCUT(empty) {
    if (count != 3 || keywords) return DECLINE;
    if (!PyLong_CheckExact(args[1]) && !is_tuple_of_ints(args[1])) return DECLINE;
    PyObject *key = Py_BuildValue("ON", args[1], PyLong_FromVoidPtr(args[2])), *array = NULL;
    PyObject *known = key ? Py_XNewRef(GET_HELD(linked.known_layouts, key)) : NULL;
    PyObject *queue = known ? submitter_of(args[0]) : NULL;
    PyObject *buffer = queue && is_alive(SLOT(queue, Submitter, reference))
        ? pooled(queue, PyTuple_GET_ITEM(known, 2), NULL) : NULL;
    if (buffer)
        array = new_array(
            linked.Array, args[0], SLOT(queue, Submitter, public_context), buffer,
            PyTuple_GET_ITEM(known, 0), PyTuple_GET_ITEM(known, 1));
    Py_XDECREF(buffer);
    Py_XDECREF(queue);
    Py_XDECREF(known);
    Py_XDECREF(key);
    return array;
}
