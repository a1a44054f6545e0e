/* The module, and the method that tries a short cut before its Python function. */
#include "speedups.h"

#include <structmember.h>

struct Linked linked;
struct Names names;
struct Offsets offsets;
static int is_linked;

typedef PyObject *(*Function)(PyObject *const *, Py_ssize_t, PyObject *, PyObject *);

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    Function function;
    PyObject *method, *setting, *attributes;
} Shortcut;

#ifdef Py_GIL_DISABLED
struct Members members;

/* The references that one call of a short cut holds: at most four for each of a launch's 64
 * arguments, and a few more. */
#define MOST_HELD 320
typedef struct {
    int count;
    PyObject *objects[MOST_HELD];
} Held;

#ifdef _MSC_VER
static __declspec(thread) Held *innermost;
#else
static _Thread_local Held *innermost;
#endif

PyObject *hold(PyObject *new_reference) {
    Held *held = innermost;
    /* One too many would be leaked, which is safe. */
    if (new_reference && held->count < MOST_HELD) held->objects[held->count++] = new_reference;
    return new_reference;
}

PyObject *held_slot(PyObject *object, PyMemberDef *member) {
    PyObject *value = PyMember_GetOne((const char *)object, member);
    if (!value) PyErr_Clear();
    return hold(value);
}

PyObject *held_value(PyObject *dict, PyObject *key) {
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return hold(value);
}

long long number_in(PyObject *object, PyMemberDef *member) {
    PyObject *value = PyMember_GetOne((const char *)object, member);
    long long number = value ? PyLong_AsLongLong(value) : -1;
    Py_XDECREF(value);
    return number;
}

PyObject *kept_item(PyObject *list, Py_ssize_t index) {
    PyObject *item = PyList_GetItemRef(list, index);
    Py_XDECREF(item); /* the list keeps it */
    return item;
}

PyObject *pop_last(PyObject *list) {
    PyObject *earlier_error = PyErr_GetRaisedException();
    PyObject *item = PyObject_CallMethodNoArgs(list, names.pop);
    PyErr_SetRaisedException(earlier_error); /* in the place of any IndexError */
    return item;
}

int take_permit(PyObject *permit) {
    PyObject *taken = pop_last(permit);
    Py_XDECREF(taken);
    return taken != NULL;
}

void return_permit(PyObject *permit) { put_back(permit, Py_None); }

static PyObject *attempt(Shortcut *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    Held held, *outer = innermost;
    held.count = 0;
    innermost = &held;
    PyObject *result = self->function(args, count, keywords, self->setting);
    innermost = outer;
    while (held.count) Py_DECREF(held.objects[--held.count]);
    return result;
}
#else
#define attempt(self, args, count, keywords) (self)->function(args, count, keywords, (self)->setting)
#endif

static PyObject *call(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    Shortcut *self = (Shortcut *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (is_linked && count && SLOT(linked.state, State, is_fast) == Py_True) {
        PyObject *result = attempt(self, args, count, keywords);
        if (result || PyErr_Occurred()) return result;
    }
    return PyObject_Vectorcall(self->method, args, flags, keywords);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    const char *name;
    PyObject *method, *setting;
    Function function = NULL;
    if (!PyArg_ParseTuple(args, "sOO", &name, &method, &setting)) return NULL;
#define FIND(each) if (!strcmp(name, #each)) function = shortcut_##each;
    SHORTCUTS(FIND)
    if (!function) return PyErr_Format(PyExc_ImportError, "the accelerator lacks %s", name);
    Shortcut *self = (Shortcut *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->call = call;
    self->function = function;
    self->method = Py_NewRef(method);
    self->setting = Py_NewRef(setting);
    return (PyObject *)self;
}

static PyObject *bound(PyObject *self, PyObject *owner, PyObject *type) {
    return owner && owner != Py_None ? PyMethod_New(self, owner) : Py_NewRef(self);
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Shortcut *)self)->method);
    Py_VISIT(((Shortcut *)self)->setting);
    Py_VISIT(((Shortcut *)self)->attributes);
    return 0;
}

static void destroy(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((Shortcut *)self)->method);
    Py_XDECREF(((Shortcut *)self)->setting);
    Py_XDECREF(((Shortcut *)self)->attributes);
    Py_TYPE(self)->tp_free(self);
}

/* Pickled by its name, as a function is. */
static PyObject *reduce(PyObject *self, PyObject *unused) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyTypeObject ShortcutType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "clobj._speedups.Shortcut",
    .tp_basicsize = sizeof(Shortcut),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL
        | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_traverse = traverse,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(Shortcut, call),
    .tp_dictoffset = offsetof(Shortcut, attributes),
    .tp_descr_get = bound,
    .tp_methods = (PyMethodDef[]){{"__reduce__", reduce, METH_NOARGS}, {NULL}},
    .tp_getset =
        (PyGetSetDef[]){{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict}, {NULL}},
};

static PyObject *find_object(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    if (!found) PyErr_Format(PyExc_ImportError, "%s has no %s; install clraw again", module_name, name);
    return found;
}

/* It lasts as long as the class. */
static PyMemberDef *find_slot(PyObject *kind, const char *name) {
    PyObject *found = PyObject_GetAttrString(kind, name);
    int is_member = found && Py_IS_TYPE(found, &PyMemberDescr_Type);
    PyMemberDef *member = is_member ? ((PyMemberDescrObject *)found)->d_member : NULL;
    Py_XDECREF(found);
    if (member && member->type == T_OBJECT_EX) return member;
    PyErr_Format(PyExc_ImportError, "%R has no slot %s; install clraw again", kind, name);
    return NULL;
}

/* Python calls an instance of a Python class by packing the arguments into a tuple and a dict, and
 * searching for `__call__`: a sixth of a launch. So each Kernel gets room for a vectorcall pointer,
 * which its first call fills. If `Kernel.__call__` is ever replaced, Python resets tp_call. */
static PyObject *kernel_shortcut;
static ternaryfunc call_by_name;
static PyObject *first_call(PyObject *self, PyObject *args, PyObject *keywords);

static vectorcallfunc *entry_of(PyObject *kernel) {
    return (vectorcallfunc *)((char *)kernel + TYPE(Kernel)->tp_vectorcall_offset);
}

static PyObject *later_call(PyObject *self, PyObject *const *args, size_t flags, PyObject *keywords) {
    if (Py_TYPE(self)->tp_call != first_call) {
        *entry_of(self) = NULL;
        return PyObject_Vectorcall(self, args, flags, keywords);
    }
    if (!(flags & PY_VECTORCALL_ARGUMENTS_OFFSET)) { /* as in kernel(*args) */
        PyObject *method = PyMethod_New(kernel_shortcut, self);
        if (method) Py_SETREF(method, PyObject_Vectorcall(method, args, flags, keywords));
        return method;
    }
    PyObject **stack = (PyObject **)args - 1, *saved = stack[0]; /* which the flag lends us */
    stack[0] = self;
    PyObject *result = call(kernel_shortcut, stack, (size_t)PyVectorcall_NARGS(flags) + 1, keywords);
    stack[0] = saved;
    return result;
}

static PyObject *first_call(PyObject *self, PyObject *args, PyObject *keywords) {
    *entry_of(self) = later_call;
    return call_by_name(self, args, keywords);
}

/* Before any Kernel, or any subclass of it, exists. */
static void make_kernels_quick_to_call(PyTypeObject *type) {
    call_by_name = type->tp_call;
    type->tp_call = first_call;
    type->tp_vectorcall_offset = type->tp_basicsize;
    type->tp_basicsize += sizeof(vectorcallfunc);
    type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

/* What is linked is kept for good. */
static PyObject *link_objects(PyObject *module, PyObject *unused) {
    is_linked = 0;
#define TAKE(module, name) if (!(linked.name = find_object(#module, #name))) return NULL;
#ifdef Py_GIL_DISABLED
#define NOTE_MEMBER(field) members.field = member;
#else
#define NOTE_MEMBER(field)
#endif
#define LOCATE(kind, name) { \
        PyMemberDef *member = find_slot(linked.kind, #name); \
        if (!member) return NULL; \
        offsets.kind##_##name = member->offset; \
        NOTE_MEMBER(kind##_##name) \
    }
#define INTERN(name) if (!(names.name = PyUnicode_InternFromString(#name))) return NULL;
    OBJECTS(TAKE)
    SLOTS(LOCATE)
    NAMES(INTERN)
    if (!(linked.empty_text = PyUnicode_New(0, 0)) || !(linked.empty_tuple = PyTuple_New(0)))
        return NULL;
    is_linked = 1;
    Py_RETURN_NONE;
}

static PyObject *link_kernels(PyObject *module, PyObject *unused) {
    KERNEL_OBJECTS(TAKE)
    KERNEL_SLOTS(LOCATE)
    if (!(kernel_shortcut = PyObject_GetAttrString(linked.Kernel, "__call__"))) return NULL;
    if (Py_IS_TYPE(kernel_shortcut, &ShortcutType) && !TYPE(Kernel)->tp_vectorcall_offset)
        make_kernels_quick_to_call(TYPE(Kernel));
    Py_RETURN_NONE;
}

static PyObject *link_calls(PyObject *module, PyObject *unused) {
    CALL_OBJECTS(TAKE)
    if (kernel_shortcut) Py_RETURN_NONE; /* and other threads may be launching */
    return link_kernels(module, unused);
}

int read_keywords(
    PyObject *keywords, PyObject *const *given, PyObject *const known[3], PyObject *values[3]
) {
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        int index = 0;
        while (index < 3 && known[index] != PyTuple_GET_ITEM(keywords, i)) index++;
        if (index == 3) return 0;
        values[index] = given[i];
    }
    return 1;
}

static PyMethodDef functions[] = {
    {"link", link_objects, METH_NOARGS},
    {"link_calls", link_calls, METH_NOARGS},
    {"link_kernels", link_kernels, METH_NOARGS},
    {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "clobj._speedups", NULL, -1, functions};

PyMODINIT_FUNC PyInit__speedups(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &ShortcutType) < 0) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
    return module;
}
