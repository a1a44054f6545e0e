/* A command's life: Submitter.submit, Command.poll, Event.wait and Backlog.drop_finished. */
#include "speedups.h"

#include <time.h>
#ifdef _WIN32
#include <windows.h>
#define sched_yield SwitchToThread
#else
#include <sched.h>
#endif

#define EXECUTION_STATUS 0x11D3
#define UNANSWERED INT32_MAX /* in the place of a status: Python knows what to do then */
#define BATCH 128

/* Whether only one thing refers to it. With no GIL, its count of references does not show that. */
#define IS_FORGOTTEN(object) (HAS_GIL && Py_REFCNT(object) == 1)

/* Blank Commands that were forgotten. Using them again saves a quarter of a launch's time. */
static PyObject *spares[BATCH];
static int spare_count;

static int32_t ask_status(const Calls *calls, void *event) {
    int32_t status = 0;
    int32_t code = calls->event_info(event, EXECUTION_STATUS, sizeof status, &status, NULL);
    return code ? UNANSWERED : status;
}

/* Whether it has an event, and no user event decides its outcome. */
static int is_ordinary(PyObject *command) {
    return IS(command, Command) && SLOT(command, Command, blocker) == Py_None
        && SLOT(command, Command, address) != Py_None;
}

static void *event_of(PyObject *command) {
    return pointer_in(SLOT(command, Command, address));
}

static int is_pending(PyObject *command) { return SLOT(command, Command, outcome) == Py_None; }

/* Take note of a status, and return the one that counts: another thread may have been first. */
static int32_t note_status(PyObject *command, int32_t status) {
    if (status <= 0 && is_pending(command)) {
        if (!SET_NUMBER(command, Command, outcome, status))
            return PyErr_Clear(), 1; /* the next poll will try again */
        SET(command, Command, holds, Py_None);
        SET(command, Command, wait_list, linked.empty_tuple);
    }
    return is_pending(command) ? status : (int32_t)NUMBER(command, Command, outcome);
}

static int32_t poll_command(PyObject *command) {
    int32_t status = 1;
    if (is_pending(command)) {
        const Calls *calls = calls_of(SLOT(command, Command, context));
        void *event = event_of(command);
        Py_BEGIN_ALLOW_THREADS
        status = ask_status(calls, event);
        Py_END_ALLOW_THREADS
    }
    return note_status(command, status);
}

SHORTCUT(poll) {
    int32_t status = is_ordinary(args[0]) ? poll_command(args[0]) : UNANSWERED;
    return status == UNANSWERED ? DECLINE : PyLong_FromLong(status);
}

SHORTCUT(release_event) {
    PyObject *command = args[0];
    if (!IS(command, Command)) return DECLINE;
    PyObject *address = SLOT(command, Command, address);
    if (address && address != Py_None) {
        const Calls *calls = calls_of(SLOT(command, Command, context));
        void *event = event_of(command);
        SET(command, Command, address, Py_None);
        Py_BEGIN_ALLOW_THREADS
        calls->release_event(event);
        Py_END_ALLOW_THREADS
    }
    Py_RETURN_NONE;
}

/* Raises the error, or declines if memory has been freed and Python should try again. */
static PyObject *fail(int32_t code, PyObject *name) {
    Py_XDECREF(PyObject_CallFunction(linked.raise_unless_freed, "iO", code, name));
    return DECLINE;
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int32_t spin(const Calls *calls, void *event, double spin_s) {
    double start = now(), elapsed = 0;
    int32_t status;
    while ((status = ask_status(calls, event)) > 0 && status != UNANSWERED) {
        if (elapsed < 0 || elapsed >= spin_s) break;
        sched_yield();
        elapsed = now() - start;
    }
    return status;
}

/* Command.synchronise, for a command that is complete. Returns whether it still is. */
static int synchronise(PyObject *command) {
    const Calls *calls = calls_of(SLOT(command, Command, context));
    void *event = event_of(command);
    int32_t code;
    Py_BEGIN_ALLOW_THREADS
    code = calls->wait(1, &event);
    Py_END_ALLOW_THREADS
    if (code && !SET_NUMBER(command, Command, outcome, code)) PyErr_Clear();
    return !code && !note_status(command, code);
}

static int drop_first(PyObject *backlog, Py_ssize_t done);

/* Returns 0 after an error. */
static int call_method(PyObject *object, PyObject *name) {
    PyObject *result = PyObject_CallMethodNoArgs(object, name);
    Py_XDECREF(result);
    return result != NULL;
}

/* Backlog.raise_failure, after a wait. Returns 0 after an error, or to leave it to Python. */
static int drop_awaited(PyObject *command, PyObject *backlog) {
    if (!HAS_GIL) return call_method(backlog, names.raise_failure);
    /* This needs no lock while nobody is sweeping, since the GIL is not let go before. */
    PyObject *commands = SLOT(backlog, Backlog, commands);
    return PyList_GET_SIZE(commands) == 1 && PyList_GET_ITEM(commands, 0) == command
        && SLOT(backlog, Backlog, is_sweeping) == Py_False
        && SLOT(backlog, Backlog, failed) == Py_None && drop_first(backlog, 1);
}

int wait_briefly(PyObject *command, PyObject *backlog) {
    if (!is_ordinary(command) || !IS(backlog, Backlog)) return 0;
    if (!is_alive(SLOT(command, Command, parent))) return 0;
    Py_INCREF(command);
    int32_t code = 0, status = 1;
    if (is_pending(command)) {
        PyObject *context = SLOT(command, Command, context);
        const Calls *calls = calls_of(context);
        void *handle = event_of(command), *queue = pointer_in(SLOT(backlog, Backlog, queue_address));
        double spin_s = PyFloat_AS_DOUBLE(SLOT(context, ContextRef, spin_s));
        int is_flushed = SLOT(command, Command, is_flushed) == Py_True;
        Py_BEGIN_ALLOW_THREADS
        code = is_flushed ? 0 : calls->flush(queue);
        if (!code) status = spin(calls, handle, spin_s);
        Py_END_ALLOW_THREADS
        if (code) fail(code, names.clFlush);
        else SET(command, Command, is_flushed, Py_True);
    }
    int is_over = !code && !note_status(command, status) && synchronise(command);
    is_over = is_over && drop_awaited(command, backlog);
    Py_DECREF(command);
    return is_over;
}

SHORTCUT(wait) {
    if (count != 1 || keywords || !IS(args[0], Event)) return DECLINE;
    return wait_briefly(INNER(args[0]), SLOT(args[0], Event, _backlog)) ? Py_NewRef(Py_None) : DECLINE;
}

SHORTCUT(wait_for_success) {
    return count == 2 && !keywords && wait_briefly(args[0], args[1]) ? Py_NewRef(Py_None) : DECLINE;
}

/* Asking NVIDIA's driver takes a fifth as long as a launch. But there one launch that is complete
 * shows the same of those just before it. Returns how many from `first` on are known in this way. */
static int count_implied(PyObject *commands, Py_ssize_t first, void *const *events, int size) {
    PyObject *context = SLOT(ITEM(commands, first), Command, context);
    int launches = 0;
    if (SLOT(context, ContextRef, failures_spread) != Py_True) return 0;
    while (launches < size && SLOT(ITEM(commands, first + launches), Command, is_listed_in_order) == Py_True)
        launches++;
    const Calls *calls = calls_of(context);
    Py_BEGIN_ALLOW_THREADS
    for (int step = 4; launches > 0 && ask_status(calls, events[launches - 1]); step *= 4)
        launches -= step;
    Py_END_ALLOW_THREADS
    return launches < 0 ? 0 : launches;
}

/* How many of a backlog's first commands are complete, or -1 if Python must judge one. The caller
 * is sweeping, so the list can only grow. */
static Py_ssize_t count_complete(PyObject *commands) {
    Py_ssize_t done = 0;
    while (done < PyList_GET_SIZE(commands)) {
        void *events[BATCH];
        int size = 0, complete = 0;
        int32_t status = 0;
        PyObject *first = ITEM(commands, done);
        if (!is_ordinary(first)) return -1;
        if (!is_pending(first)) {
            if (note_status(first, 0)) return -1;
            done++;
            continue;
        }
        for (; size < BATCH && done + size < PyList_GET_SIZE(commands); size++) {
            PyObject *command = ITEM(commands, done + size);
            if (!is_ordinary(command) || !is_pending(command)) break;
            events[size] = event_of(command);
        }
        const Calls *calls = calls_of(SLOT(first, Command, context));
        complete = count_implied(commands, done, events, size);
        Py_BEGIN_ALLOW_THREADS
        while (complete < size && !(status = ask_status(calls, events[complete]))) complete++;
        Py_END_ALLOW_THREADS
        while (complete--)
            if (note_status(ITEM(commands, done++), 0)) return -1;
        if (status == UNANSWERED) return -1;
        if (status) return note_status(ITEM(commands, done), status) < 0 ? -1 : done;
    }
    return done;
}

/* Release together the events that only the list refers to, so that the GIL is let go once. */
static void release_forgotten(PyObject *commands, Py_ssize_t done) {
    for (Py_ssize_t next = 0; HAS_GIL && next < done;) {
        void *events[BATCH];
        int size = 0;
        const Calls *calls = calls_of(SLOT(ITEM(commands, next), Command, context));
        for (; next < done && size < BATCH; next++) {
            PyObject *command = ITEM(commands, next);
            if (IS_FORGOTTEN(command) && is_ordinary(command)) {
                events[size++] = event_of(command);
                SET(command, Command, address, Py_None);
            }
        }
        if (!size) break;
        Py_BEGIN_ALLOW_THREADS
        for (int i = 0; i < size; i++) calls->release_event(events[i]);
        Py_END_ALLOW_THREADS
    }
}

/* The end of Backlog.drop_finished. Returns 0 after an error. */
static int drop_first(PyObject *backlog, Py_ssize_t done) {
    PyObject *dropped[BATCH], *commands = SLOT(backlog, Backlog, commands);
    if (!ADD_TO(backlog, Backlog, dropped, done)) return 0;
    int size = done < BATCH ? (int)done : BATCH;
    for (int i = 0; i < size; i++) dropped[i] = Py_NewRef(ITEM(commands, i));
    int result = PyList_SetSlice(commands, 0, done, NULL);
    while (size--) {
        PyObject *command = dropped[size];
        int is_spare = IS_FORGOTTEN(command) && SLOT(command, Command, address) == Py_None;
#define CLEAR(kind, name) Py_CLEAR(SLOT(command, kind, name));
        if (is_spare) { COMMAND_SLOTS(CLEAR) }
        if (is_spare && spare_count < BATCH) spares[spare_count++] = command;
        else Py_DECREF(command);
    }
    Py_ssize_t left = PyList_GET_SIZE(commands);
    long long sweep_at = PyLong_AsLongLong(linked.SWEEP_EVERY) + left + left / 8;
    if (result < 0 || !SET_NUMBER(backlog, Backlog, sweep_at, sweep_at)) return 0;
    if (left) return 1;
    return HAS_GIL ? PySet_Discard(linked.busy, backlog) >= 0 : call_method(backlog, names.leave_busy);
}

SHORTCUT(drop_finished) {
    PyObject *backlog = args[0];
    if (!IS(backlog, Backlog) || SLOT(backlog, Backlog, in_order) != Py_True) return DECLINE;
    PyObject *commands = SLOT(backlog, Backlog, commands);
    Py_ssize_t done = count_complete(commands);
    if (done < 0 || (done && !synchronise(ITEM(commands, done - 1)))) return DECLINE;
    release_forgotten(commands, done);
    return drop_first(backlog, done) ? Py_NewRef(Py_None) : NULL;
}

/* Submitter.commands_of and wait_lists.py, for events that have nothing to do with user events. */
static int take_wait_list(Submission *submission, PyObject *queue, PyObject *wait_for) {
#ifdef Py_GIL_DISABLED
    if (PyList_CheckExact(wait_for) && !(wait_for = hold(PyList_AsTuple(wait_for)))) return 0;
#endif
    int is_several = PyList_CheckExact(wait_for) || PyTuple_CheckExact(wait_for);
    Py_ssize_t size = is_several ? PySequence_Fast_GET_SIZE(wait_for) : 1;
    if (size > MOST_WAITS || !(submission->after = PyTuple_New(size))) return 0;
    if (is_several && size != PySequence_Fast_GET_SIZE(wait_for)) return 0; /* by a finalizer */
    PyObject **events = is_several ? PySequence_Fast_ITEMS(wait_for) : &wait_for;
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *command = IS(events[i], Event) ? INNER(events[i]) : NULL;
        if (!is_ordinary(command)) return 0;
        if (SLOT(command, Command, context) != SLOT(queue, Submitter, context)) return 0;
        PyTuple_SET_ITEM(submission->after, i, Py_NewRef(command));
        submission->wait_list[submission->waits++] = event_of(command);
    }
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *command = PyTuple_GET_ITEM(submission->after, i);
        int is_elsewhere = SLOT(command, Command, parent) != SLOT(queue, Submitter, reference);
        if (is_elsewhere && !call_method(command, names.flush)) return 0;
        int32_t status = poll_command(command);
        if (status < 0 || status == UNANSWERED) return 0;
    }
    return 1;
}

/* Backlog.end, or -1 while a sweep makes that uncertain, as other threads always do with no GIL. */
static long long end_of(PyObject *backlog) {
    if (!HAS_GIL || SLOT(backlog, Backlog, is_sweeping) != Py_False) return -1;
    return PyLong_AsLongLong(SLOT(backlog, Backlog, dropped))
        + PyList_GET_SIZE(SLOT(backlog, Backlog, commands));
}

int begin_submission(Submission *submission, PyObject *queue, PyObject *wait_for, PyObject *name) {
    submission->event = submission->command = submission->after = submission->backlog = NULL;
    submission->made = NULL;
    submission->waits = 0;
    if (wait_for != Py_None && !take_wait_list(submission, queue, wait_for)) return 0;
    /* Before anything is borrowed, since allocating may run finalizers. */
    PyObject *event = submission->event = PyType_GenericAlloc(TYPE(Event), 0);
    if (!event) return 0;
    PyObject *command = spare_count ? spares[--spare_count] : PyType_GenericAlloc(TYPE(Command), 0);
    if (!(submission->command = command)) return 0;

    PyObject *backlog = SLOT(queue, Submitter, backlog), *parent = SLOT(queue, Submitter, reference);
    PyObject *context = submission->context = SLOT(queue, Submitter, context);
    if (!is_alive(parent) || PyList_Append(SLOT(backlog, Backlog, enqueuing), Py_None) < 0) return 0;
    submission->backlog = backlog;
    if (SLOT(backlog, Backlog, blocker) != Py_None) return 0;
    if (PyList_GET_SIZE(SLOT(backlog, Backlog, barrier))) return 0;
    submission->queue = pointer_in(SLOT(backlog, Backlog, queue_address));
    submission->calls = calls_of(context);
    submission->end = SLOT(context, ContextRef, failures_spread) == Py_True ? end_of(backlog) : -1;
    FILL(command, Command, address, Py_None);
    FILL(command, Command, parent, parent);
    FILL(command, Command, context, context);
    FILL(command, Command, name, name);
    FILL(command, Command, subject, linked.empty_text);
    FILL(command, Command, holds, Py_None);
    FILL(command, Command, blocker, Py_None);
    FILL(command, Command, wait_list, submission->waits ? submission->after : linked.empty_tuple);
    FILL(command, Command, timed_by, Py_None);
    FILL(command, Command, outcome, Py_None);
    FILL(command, Command, is_listed_in_order, Py_False);
    FILL(command, Command, is_flushed, Py_False);
    FILL(command, Command, is_reported, Py_False);
    FILL(event, Wrapper, _inner, command);
    FILL(event, Event, _context, SLOT(queue, Submitter, public_context));
    FILL(event, Event, _backlog, backlog);
    return 1;
}

PyObject *abandon_submission(Submission *submission) {
    if (submission->backlog) Py_XDECREF(pop_last(SLOT(submission->backlog, Backlog, enqueuing)));
    Py_XDECREF(submission->event);
    Py_XDECREF(submission->command);
    Py_XDECREF(submission->after);
    return DECLINE;
}

static int record(Submission *submission) {
    PyObject *backlog = submission->backlog, *commands = SLOT(backlog, Backlog, commands);
    PyObject *address = PyLong_FromVoidPtr(submission->made);
    if (!address) return 0;
    SLOT(submission->event, Resource, _address) = address;
    SET(submission->command, Command, address, address);
    int is_listed_in_order = submission->end >= 0 && submission->end == end_of(backlog) && !submission->waits
        && SLOT(submission->command, Command, name) == names.clEnqueueNDRangeKernel;
    if (is_listed_in_order) SET(submission->command, Command, is_listed_in_order, Py_True);
    if (PyList_Append(commands, submission->command) < 0) return 0;
    int is_known_busy = HAS_GIL && PyList_GET_SIZE(commands) > 1;
    if (!is_known_busy && PySet_Add(linked.busy, backlog) < 0) return 0;
    return PyList_GET_SIZE(commands) < NUMBER(backlog, Backlog, sweep_at) || call_method(backlog, names.trim);
}

PyObject *end_submission(Submission *submission, int32_t code, PyObject *failed_command) {
    PyObject *event = !code && record(submission) ? Py_NewRef(submission->event) : NULL;
    abandon_submission(submission);
    return code ? fail(code, failed_command) : event;
}
