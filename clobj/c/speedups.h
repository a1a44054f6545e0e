/* Short cuts through clobj's commonest calls. See _base/accelerator.py for the rules.
 *
 * They work on the slots of clobj's own Python objects. A short cut declines, and its Python method
 * runs instead, by returning NULL with no exception set.
 *
 * Every call into a driver is made without the GIL: a driver may hold a lock of its own while one
 * of its threads waits to call Python.
 *
 * On a free-threaded build they keep to the same locks as the Python code, and the macros under
 * "Sharing with other threads" stand in for the GIL. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>

#include "reads.h"

#if defined(PYPY_VERSION) || (defined(Py_GIL_DISABLED) && PY_VERSION_HEX < 0x030E0000)
#error "the accelerator needs CPython, and 3.14 if that is free-threaded; clobj works without it"
#endif

#ifdef _WIN32
#define CL_CALL __stdcall
#else
#define CL_CALL
#endif

#ifdef __GNUC__
#pragma GCC visibility push(hidden) /* so that calls between these files are direct */
#endif

#define DECLINE NULL
#define WAIT_LIST uint32_t, void *const *, void **

/* In the order of DIRECT_COMMANDS in context_ref.py. Diagnostics may replace an entry at any time. */
typedef struct {
    int32_t (CL_CALL *set_argument)(void *, uint32_t, size_t, const void *);
    int32_t (CL_CALL *launch)(
        void *, void *, uint32_t, const size_t *, const size_t *, const size_t *, WAIT_LIST);
    int32_t (CL_CALL *transfer[2])(void *, void *, uint32_t, size_t, size_t, void *, WAIT_LIST);
    int32_t (CL_CALL *event_info)(void *, uint32_t, size_t, void *, size_t *);
    int32_t (CL_CALL *flush)(void *);
    int32_t (CL_CALL *release_event)(void *);
    int32_t (CL_CALL *wait)(uint32_t, void *const *);
} Calls;

/* Limits.packed in geometry.py */
typedef struct {
    uint64_t work_group_size, work_item_sizes[3], required[3], uniform, most_work_items;
    uint64_t most_work_groups, own_local_bytes, local_bytes, usual_group_size, sure_group_size;
} Limits;

/* RecordedLaunch.packed in batches.py. A local size that starts with 0 is left to the driver. */
typedef struct {
    void *kernel;
    size_t rank, offset[3], global[3], local[3];
} Launch;

#define DECLARE_OBJECT(module, name) PyObject *name;
#define DECLARE_NAME(name) PyObject *name;
#define DECLARE_SLOT(kind, name) Py_ssize_t kind##_##name;
extern struct Linked {
    OBJECTS(DECLARE_OBJECT) KERNEL_OBJECTS(DECLARE_OBJECT) CALL_OBJECTS(DECLARE_OBJECT)
    PyObject *empty_text, *empty_tuple;
} linked;
extern struct Names { NAMES(DECLARE_NAME) } names;
extern struct Offsets { SLOTS(DECLARE_SLOT) KERNEL_SLOTS(DECLARE_SLOT) } offsets;

/* A borrowed reference, which is NULL in an object whose __init__ has not finished. If another thread
 * may change the slot, it is good only for comparing. */
#define SLOT(object, kind, name) (*(PyObject **)((char *)(object) + offsets.kind##_##name))
#define FILL(object, kind, name, value) SLOT(object, kind, name) = Py_NewRef(value) /* if NULL */
#define TYPE(kind) ((PyTypeObject *)linked.kind)
#define IS(object, kind) ((object) && Py_IS_TYPE(object, TYPE(kind)))
#define IS_A(object, kind) PyObject_TypeCheck(object, TYPE(kind))

/* Sharing with other threads.
 *
 * HELD is SLOT for a slot that may change, and GET_HELD the same for a dict. With a GIL the value
 * is good until that is let go or Python code runs, and with none until the short cut returns.
 * SET, NUMBER and SET_NUMBER write and read such a slot. ITEM is for a list that others may only add
 * to, and pop_last, which gives a new reference or NULL, for one that they may take from.
 * A permit is that of _base/permit.py. With a GIL it is only looked at, so nothing may let that go
 * or run Python code until it is returned. */
#ifdef Py_GIL_DISABLED
#define HAS_GIL 0
#define DECLARE_MEMBER(kind, name) PyMemberDef *kind##_##name;
extern struct Members { SLOTS(DECLARE_MEMBER) KERNEL_SLOTS(DECLARE_MEMBER) } members;

PyObject *hold(PyObject *new_reference); /* which may be NULL */
PyObject *held_slot(PyObject *object, PyMemberDef *member);
PyObject *held_value(PyObject *dict, PyObject *key);
long long number_in(PyObject *object, PyMemberDef *member);
PyObject *kept_item(PyObject *list, Py_ssize_t index);
PyObject *pop_last(PyObject *list);
int take_permit(PyObject *permit);
void return_permit(PyObject *permit);
/* PyMember_GetOne and PyMember_SetOne are how Python itself shares a slot, under the object's lock. */
#define HELD(object, kind, name) held_slot(object, members.kind##_##name)
#define GET_HELD(dict, key) held_value(dict, key)
#define SET(object, kind, name, value) (void)PyMember_SetOne((char *)(object), members.kind##_##name, value)
#define NUMBER(object, kind, name) number_in(object, members.kind##_##name)
#define SET_NUMBER(object, kind, name, value) store_number(object, members.kind##_##name, value)
#define ITEM(list, index) kept_item(list, index)

static inline int store_number(PyObject *object, PyMemberDef *member, long long value) {
    PyObject *number = PyLong_FromLongLong(value);
    int is_stored = number && !PyMember_SetOne((char *)object, member, number);
    Py_XDECREF(number);
    return is_stored;
}
#else
#define HAS_GIL 1
#define HELD SLOT
#define GET_HELD PyDict_GetItemWithError
#define SET(object, kind, name, value) Py_XSETREF(SLOT(object, kind, name), Py_NewRef(value))
#define NUMBER(object, kind, name) PyLong_AsLongLong(SLOT(object, kind, name))
#define SET_NUMBER(object, kind, name, value) store_number(&SLOT(object, kind, name), value)
#define ITEM PyList_GET_ITEM

static inline int store_number(PyObject **slot, long long value) {
    PyObject *number = PyLong_FromLongLong(value);
    if (number) Py_SETREF(*slot, number);
    return number != NULL;
}

static inline PyObject *pop_last(PyObject *list) {
    Py_ssize_t size = PyList_GET_SIZE(list);
    if (!size) return NULL;
    PyObject *last = PyList_GET_ITEM(list, size - 1);
    Py_SET_SIZE(list, size - 1);
    return last;
}

static inline int take_permit(PyObject *permit) { return PyList_GET_SIZE(permit) != 0; }
static inline void return_permit(PyObject *permit) {}
#endif

/* For the holder of the slot's lock. Returns 0 after an error. */
#define ADD_TO(object, kind, name, change) SET_NUMBER(object, kind, name, NUMBER(object, kind, name) + (change))
#define INNER(object) HELD(object, Wrapper, _inner)

/* Appends to a list that may do without the item. */
static inline void put_back(PyObject *list, PyObject *item) {
    if (PyList_Append(list, item) < 0) PyErr_Clear();
}

/* A Reference in a cycle may have been finalized, while another finalizer can still reach it. */
static inline int is_alive(PyObject *reference) {
    return reference != Py_None && SLOT(reference, Reference, handle) != Py_None;
}

/* Quicker than PyLong_AsVoidPtr. */
static inline void *pointer_in(PyObject *address) { return (void *)PyLong_AsSize_t(address); }

static inline const Calls *calls_of(PyObject *context) {
    return pointer_in(SLOT(context, ContextRef, functions_address));
}

/* Whether `value` is an int from 0 to `most`. */
static inline int read_count(PyObject *value, long long most, size_t *count) {
    int overflow;
    if (!value || !PyLong_CheckExact(value)) return 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *count = (size_t)number;
    return number >= 0 && number <= most && number <= PY_SSIZE_T_MAX;
}

/* A command on its way to the driver. It owns all that it refers to. */
#define MOST_WAITS 8
typedef struct {
    PyObject *event, *command, *backlog, *after;
    PyObject *context; /* which the command holds */
    void *queue, *wait_list[MOST_WAITS], *made;
    uint32_t waits;
    long long end; /* of its backlog, as it began */
    const Calls *calls;
} Submission;

#define WAIT_ARGUMENTS(s) (s)->waits, (s)->waits ? (s)->wait_list : NULL, &(s)->made

/* `queue` is a Submitter, which the caller holds. Returns 0 to decline or after an error. Python code
 * may run in it, but not from its return until the GIL is let go. One of the next two follows. */
int begin_submission(Submission *submission, PyObject *queue, PyObject *wait_for, PyObject *name);
PyObject *abandon_submission(Submission *submission);
PyObject *end_submission(Submission *submission, int32_t code, PyObject *failed_command);

/* wait_for_success, if that is soon over and has nothing to report. Returns 0 to leave it to Python. */
int wait_briefly(PyObject *command, PyObject *backlog);

/* The Submitter inside a Queue, as a new reference, or NULL. */
static inline PyObject *submitter_of(PyObject *queue) {
    PyObject *inner = IS_A(queue, Queue) ? INNER(queue) : NULL;
    return IS(inner, Submitter) ? Py_NewRef(inner) : NULL;
}

/* What is inside a Buffer, or NULL. */
static inline PyObject *inside_buffer(PyObject *buffer) {
    return IS(buffer, Buffer) ? INNER(buffer) : NULL;
}

/* `buffer`, if it is a BufferRef that the fast paths may use in the submission's context. */
static inline PyObject *if_fast(PyObject *buffer, const Submission *submission) {
    if (!IS(buffer, BufferRef) || !is_alive(buffer)) return NULL;
    PyObject *own = HELD(buffer, BufferRef, fast_context);
    PyObject *wanted = SLOT(submission->context, ContextRef, address);
    return own == wanted || pointer_in(own) == pointer_in(wanted) ? buffer : NULL;
}

/* Sets each of `values` whose keyword was given. Returns 0 if there is any other keyword. */
int read_keywords(
    PyObject *keywords, PyObject *const *given, PyObject *const known[3], PyObject *values[3]);

int is_tuple_of_ints(PyObject *value);

/* BufferRef.pooled, as a new reference; or NULL, if that takes the driver or after an error. */
PyObject *pooled(PyObject *queue, PyObject *nbytes, PyObject *behind);

/* An Array of class `kind` that fills a BufferRef. `queue` is the public one. */
PyObject *new_array(
    PyObject *kind, PyObject *queue, PyObject *context, PyObject *buffer, PyObject *layout,
    PyObject *dtype);

/* CachedLaunch, with the buffer or the number at each place. Returns 0 to decline or after an error. */
int repeat_launch(PyObject *queue, PyObject *cached, PyObject *const *places);

#define SHORTCUT(name) \
    PyObject *shortcut_##name( \
        PyObject *const *args, Py_ssize_t count, PyObject *keywords, PyObject *setting)
#define SHORTCUTS(X) \
    X(back_to_pool) X(cached_call) X(drop_finished) X(empty) X(launch) X(launch_all) \
    X(move_piece) X(poll) X(read) X(release_event) X(wait) X(wait_for_success) X(write)
#define DECLARE_SHORTCUT(name) SHORTCUT(name);
SHORTCUTS(DECLARE_SHORTCUT)
