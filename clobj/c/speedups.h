/* Short cuts through clobj's commonest calls. See _base/accelerator.py for the rules.
 *
 * They work on the slots of clobj's own Python objects. A short cut declines, and its Python method
 * runs instead, by returning NULL with no exception set.
 *
 * Every call into a driver is made without the GIL: a driver may hold a lock of its own while one
 * of its threads waits to call Python. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>

#include "reads.h"

#if defined(Py_GIL_DISABLED) || defined(PYPY_VERSION)
#error "the accelerator relies on CPython's GIL; clobj works without it"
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

/* A borrowed reference, which is NULL in an object whose __init__ has not finished. */
#define SLOT(object, kind, name) (*(PyObject **)((char *)(object) + offsets.kind##_##name))
#define SET(object, kind, name, value) Py_XSETREF(SLOT(object, kind, name), Py_NewRef(value))
#define FILL(object, kind, name, value) SLOT(object, kind, name) = Py_NewRef(value) /* if NULL */
#define TYPE(kind) ((PyTypeObject *)linked.kind)
#define IS(object, kind) ((object) && Py_IS_TYPE(object, TYPE(kind)))
#define IS_A(object, kind) PyObject_TypeCheck(object, TYPE(kind))
#define INNER(object) SLOT(object, Wrapper, _inner)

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
    return IS_A(queue, Queue) && IS(INNER(queue), Submitter) ? Py_NewRef(INNER(queue)) : NULL;
}

/* What is inside a Buffer, or NULL. */
static inline PyObject *inside_buffer(PyObject *buffer) {
    return IS(buffer, Buffer) ? INNER(buffer) : NULL;
}

/* `buffer`, if it is a BufferRef that the fast paths may use in the submission's context. */
static inline PyObject *if_fast(PyObject *buffer, const Submission *submission) {
    if (!IS(buffer, BufferRef) || !is_alive(buffer)) return NULL;
    PyObject *own = SLOT(buffer, BufferRef, fast_context);
    PyObject *wanted = SLOT(submission->context, ContextRef, address);
    return own == wanted || pointer_in(own) == pointer_in(wanted) ? buffer : NULL;
}

/* Sets each of `values` whose keyword was given. Returns 0 if there is any other keyword. */
int read_keywords(
    PyObject *keywords, PyObject *const *given, PyObject *const known[3], PyObject *values[3]);

int is_tuple_of_ints(PyObject *value);

/* Adds to the int in a slot. Returns 0 after an error. */
int add_to(PyObject **slot, long long change);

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
