/* clobj.numpy's call cache: signature_of in call_cache.py, and CachedCall.repeat. */
#include "speedups.h"

#define MOST_PLACES 24

enum { SIZES, LAUNCHES, RESULT };      /* of a CachedCall */
enum { KIND, PLACE, LAYOUT, DTYPE };   /* of a NewArray */

/* It owns all that it refers to, since finalizers and other threads may release an array. */
typedef struct {
    PyObject *public_queue, *queue;
    PyObject *places[MOST_PLACES]; /* each array's BufferRef, and the other arguments as they are */
    PyObject *key[2 + 4 * MOST_PLACES];
    int place_count, key_size;
} Call;

static void add_to_key(Call *call, PyObject *item) { call->key[call->key_size++] = Py_NewRef(item); }

/* plain_buffer */
static PyObject *plain_buffer(PyObject *data, PyObject *queue) {
    PyObject *buffer = inside_buffer(HELD(data, ArrayData, buffer));
    if (!IS(buffer, BufferRef) || !is_alive(buffer)) return NULL;
    PyObject *mapped = SLOT(buffer, BufferRef, mapped);
    void *context = pointer_in(SLOT(SLOT(queue, Submitter, context), ContextRef, address));
    int is_plain = pointer_in(HELD(buffer, BufferRef, fast_context)) == context
        && SLOT(buffer, BufferRef, whole) == Py_None && SLOT(data, ArrayData, choice) == Py_None
        && (mapped == Py_None || !PyList_GET_SIZE(mapped));
    return is_plain ? buffer : NULL;
}

static int have_one_handle(PyObject *one, PyObject *other) {
    return IS(one, BufferRef) && !memcmp(
        PyBytes_AS_STRING(SLOT(one, BufferRef, as_argument)),
        PyBytes_AS_STRING(SLOT(other, BufferRef, as_argument)), sizeof(void *));
}

static PyObject *take_array(Call *call, PyObject *const *values, int place) {
    PyObject *data = INNER(values[place]);
    if (!IS(data, ArrayData)) return NULL;
    PyObject *own_queue = SLOT(data, ArrayData, queue);
    if (!call->queue) {
        if (!(call->queue = submitter_of(own_queue))) return NULL;
        call->public_queue = Py_NewRef(own_queue);
    }
    PyObject *buffer = own_queue == call->public_queue ? plain_buffer(data, call->queue) : NULL;
    if (!buffer) return NULL;
    int same_buffer = 0, same_array = 0;
    while (same_buffer < place && !have_one_handle(call->places[same_buffer], buffer)) same_buffer++;
    while (values[same_array] != values[place]) same_array++;
    int is_broadcast = SLOT(data, ArrayData, is_broadcast) == Py_True;
    PyObject *traits = PyLong_FromLong((same_buffer * MOST_PLACES + same_array) * 2 + is_broadcast);
    if (!traits) return NULL;
    add_to_key(call, SLOT(data, ArrayData, layout));
    add_to_key(call, SLOT(data, ArrayData, dtype));
    call->key[call->key_size++] = traits;
    return buffer;
}

/* Returns whether the call is a plain one. */
static int take_arguments(
    Call *call, PyObject *const *values, int count, Py_ssize_t positional, PyObject *varying
) {
    for (int place = 0; place < count; place++) {
        PyObject *value = values[place], *kind = (PyObject *)Py_TYPE(value);
        add_to_key(call, kind);
        if (IS_A(value, Array)) {
            if (!(value = take_array(call, values, place))) return 0;
        } else if (place >= positional || PySet_Contains(varying, kind) != 1) {
            if (PySet_Contains(linked.CONSTANTS, kind) != 1 && !is_tuple_of_ints(value)) return 0;
            add_to_key(call, value);
        }
        call->places[call->place_count++] = Py_NewRef(value);
    }
    return call->queue != NULL;
}

/* A new reference to the CachedCall, or NULL. */
static PyObject *look_up(Call *call) {
    PyObject *key = PyTuple_New(call->key_size);
    if (!key) return NULL;
    for (; call->key_size; call->key_size--)
        PyTuple_SET_ITEM(key, call->key_size - 1, call->key[call->key_size - 1]);
    PyObject *cached_calls = SLOT(call->queue, Submitter, cached_calls);
    PyObject *known = Py_XNewRef(GET_HELD(cached_calls, key));
    Py_DECREF(key);
    return known;
}

static PyObject *repeat(Call *call, PyObject *known, PyObject *const *values) {
    PyObject *sizes = PyTuple_GET_ITEM(known, SIZES), *launches = PyTuple_GET_ITEM(known, LAUNCHES);
    PyObject *result = PyTuple_GET_ITEM(known, RESULT), *queue = call->queue;
    if (call->place_count + PyTuple_GET_SIZE(sizes) > MOST_PLACES) return DECLINE;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(sizes); i++) {
        PyObject *buffer = pooled(queue, PyTuple_GET_ITEM(sizes, i), SLOT(queue, Submitter, backlog));
        if (!buffer) return DECLINE;
        call->places[call->place_count++] = buffer;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(launches); i++)
        if (!repeat_launch(queue, PyTuple_GET_ITEM(launches, i), call->places)) return DECLINE;
    if (result == Py_None) Py_RETURN_NONE;
    if (PyLong_CheckExact(result)) return Py_NewRef(values[PyLong_AsLong(result)]);
    return new_array(
        PyTuple_GET_ITEM(result, KIND), call->public_queue, SLOT(queue, Submitter, public_context),
        call->places[PyLong_AsLong(PyTuple_GET_ITEM(result, PLACE))],
        PyTuple_GET_ITEM(result, LAYOUT), PyTuple_GET_ITEM(result, DTYPE));
}

static int is_fusing(void) {
    PyObject *is_on = PyObject_GetAttr(linked.fusing, names.is_on);
    Py_XDECREF(is_on);
    return is_on != Py_False;
}

/* `setting` has the function, and the types of its numbers that may change. */
SHORTCUT(cached_call) {
    Py_ssize_t total = count + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
    if (total > MOST_PLACES || PyDict_GET_SIZE(linked.recorders) || is_fusing()) return DECLINE;
    Call call;
    call.public_queue = call.queue = NULL;
    call.place_count = call.key_size = 0;
    add_to_key(&call, PyTuple_GET_ITEM(setting, 0));
    add_to_key(&call, keywords ? keywords : linked.empty_tuple);
    int is_plain = take_arguments(&call, args, (int)total, count, PyTuple_GET_ITEM(setting, 1));
    PyObject *known = is_plain ? look_up(&call) : NULL;
    PyObject *result = known ? repeat(&call, known, args) : DECLINE;
    while (call.key_size) Py_DECREF(call.key[--call.key_size]);
    while (call.place_count) Py_DECREF(call.places[--call.place_count]);
    Py_XDECREF(known);
    Py_XDECREF(call.queue);
    Py_XDECREF(call.public_queue);
    return result;
}
