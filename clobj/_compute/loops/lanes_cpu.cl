// Moves elements between the operands and Values on a CPU, after lanes.cl.
//
// The lanes are `count` neighbours in a walk, which stay in the first-level cache. Each operand is
// moved on its own, by loops that are plain enough for a compiler to make vectors of.

// Some of one operand's elements, as rows of equal length.
typedef struct {
    long at, stride, row_stride;
    int rows, length;
} Patch;

INLINE long stride_of_axis(const Walk *walk, int k, int n) {
    return n < walk->inner_axes ? walk->inner[n].stride.of[k] : walk->outer_stride.of[k];
}

// Sets `patch` to as many of operand k's elements from `i` on as one can hold, up to `count`.
static __attribute__((noinline)) void find_patch(
    Patch *patch, const Walk *walk, int k, long origin, Index i, int count
) {
    const long stride = stride_of_axis(walk, k, 0);
    *patch = (Patch){origin + i * stride, stride, 0, 1, count};
    bool is_one_row = true;  // as a contiguous operand is, however the others break up the walk
    for (int n = 0; n < walk->inner_axes; n++)
        is_one_row &= stride_of_axis(walk, k, n + 1) == stride_of_axis(walk, k, n) * walk->inner[n].length.value;
    if (is_one_row) return;

    Index column = 0, rows_left = count;
    for (int n = 0; n < walk->inner_axes; n++) {
        const Index rest = quotient(i, &walk->inner[n].length), place = i - rest * walk->inner[n].length.value;
        if (n == 0) column = place;
        if (n == 1) rows_left = walk->inner[n].length.value - place;
        origin += place * stride_of_axis(walk, k, n);
        i = rest;
    }
    patch->at = origin + i * (long)walk->outer_stride.of[k];
    const Index row_left = walk->inner[0].length.value - column;
    patch->length = row_left < count ? row_left : count;
    if (!column && row_left < count) {
        const Index rows = quotient(count, &walk->inner[0].length);
        patch->rows = rows < rows_left ? rows : rows_left;
        patch->row_stride = stride_of_axis(walk, k, 1);
    }
}

// A shorter row is moved an element at a time.
#define SHORTEST_VECTOR 8

// Memory would stand idle while compute() runs, so what comes 2 KiB later is asked for now. OpenCL's
// own prefetch() does nothing on these drivers.
#ifdef __clang__
#define PREFETCH(start, length) \
    for (size_t line = (size_t)(start); line < (size_t)(start + length); line += 64) \
        __builtin_prefetch((const void *)(line + 2048));
#else
#define PREFETCH(start, length)
#endif

#define MOVER_PARAMETERS const Walk *walk, int k, long origin, Index first, int count
#define EACH_PATCH \
    for (Patch patch; count > 0 && (find_patch(&patch, walk, k, origin, first, count), true); \
         first += patch.rows * patch.length, count -= patch.rows * patch.length)
#define EACH_ROW \
    for (long row = 0, at = patch.at; row < rows; row++, at += patch.row_stride, lanes += length)

// One function for each dtype, which is not inlined: most of a first use is spent in the compiler.
#define DEFINE_LOAD(dtype, how, Value, Stored) \
    static __attribute__((noinline)) void clobj_load_##dtype( \
        Value *lanes, global const Stored *array, MOVER_PARAMETERS \
    ) { \
        EACH_PATCH { \
            const int rows = patch.rows, length = patch.length; \
            const long stride = patch.stride; \
            if (stride == 1 && length >= SHORTEST_VECTOR) { \
                EACH_ROW { \
                    PREFETCH(array + at, length) \
                    AS_VECTORS(length) lanes[lane] = load_##how(array, at + lane); \
                } \
            } else if (stride == 0 && length >= SHORTEST_VECTOR) { \
                EACH_ROW { \
                    const Value value = load_##how(array, at); \
                    AS_VECTORS(length) lanes[lane] = value; \
                } \
            } else { \
                EACH_ROW AS_SCALARS(length) lanes[lane] = load_##how(array, at + lane * stride); \
            } \
        } \
    }
#define DEFINE_STORE(dtype, how, Value, Stored) \
    static __attribute__((noinline)) void clobj_store_##dtype( \
        const Value *lanes, global Stored *array, MOVER_PARAMETERS \
    ) { \
        EACH_PATCH { \
            const int rows = patch.rows, length = patch.length; \
            const long stride = patch.stride; \
            if (stride == 1 && length >= SHORTEST_VECTOR) { \
                EACH_ROW { \
                    PREFETCH(array + at, length) \
                    AS_VECTORS(length) store_##how(array, at + lane, lanes[lane]); \
                } \
            } else { \
                EACH_ROW AS_SCALARS(length) store_##how(array, at + lane * stride, lanes[lane]); \
            } \
        } \
    }
INPUT_DTYPES(DEFINE_LOAD)
OUTPUT_DTYPES(DEFINE_STORE)

#define LOAD(k, how, dtype, array) \
    clobj_load_##dtype(values->of##k, array, walk, k, origin.of[k], first, count);
#define STORE(k, how, dtype, array) \
    clobj_store_##dtype(values->of##k, array, walk, k, origin.of[k], first, count);

// Loads the inputs, and computes the outputs.
INLINE void fill_lanes(
    Values *values, const Walk *walk, Position origin, Index first, int count, PARAMETERS
) {
    INPUTS(LOAD)
    compute(values, count, ARGUMENTS);
}

INLINE void store_lanes(
    const Values *values, const Walk *walk, Position origin, Index first, int count, PARAMETERS
) {
    OUTPUTS(STORE)
}

INLINE int lanes_in(Index first, Index end) { return end - first < LANES ? end - first : LANES; }

// A group is one work-item. The hint keeps a compiler from making vectors of work-items too.
#define CPU_KERNEL kernel __attribute__((vec_type_hint(float16)))
