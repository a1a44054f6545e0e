// Finds an element of every operand from its flat index, whatever the operands' strides.
//
// The host defines Index as int, or as long if INDEX_IS_LONG. OPERANDS is how many operands have
// strides, and AXES how many axes a Walk has room for, besides its outermost.

// A function that takes a struct by value is inlined, or rusticl (22.3) would pass that wrongly.

// An offset, or a stride, in each operand. It counts elements.
typedef struct { Index of[OPERANDS]; } Position;

// The multiplier and the shift divide by the value far more quickly than `/` does.
typedef struct { Index value, multiplier, shift; } Divisor;

typedef struct {
    Divisor length;
    Position stride;
} Axis;

// An order in which to visit elements. walk.py packs it.
typedef struct {
    Index size;
    Index inner_axes;
    Axis inner[AXES];  // the innermost is first
    Position outer_stride;
} Walk;

INLINE Position advance(Position at, Position stride, Index steps) {
#pragma unroll
    for (int k = 0; k < OPERANDS; k++) at.of[k] += stride.of[k] * steps;
    return at;
}

INLINE Index quotient(Index i, const Divisor *divisor) {
#if INDEX_IS_LONG
    return i / divisor->value;
#else
    uint high = ((ulong)(uint)i * (uint)divisor->multiplier) >> 32;
    return (high + (uint)i) >> divisor->shift;
#endif
}

// Where element `i` of a walk from `origin` lies.
INLINE Position locate(const Walk *walk, Position origin, Index i) {
#if FOR_CPU || AXES > 8  // or unrolling would take the compiler many seconds
    for (int n = 0; n < walk->inner_axes; n++) {
#else
    // Unrolled, so that a GPU can read the walk where it is passed, and need not copy it.
#pragma unroll
    for (int n = 0; n < AXES; n++) if (n < walk->inner_axes) {
#endif
        Index rest = quotient(i, &walk->inner[n].length);
        origin = advance(origin, walk->inner[n].stride, i - rest * walk->inner[n].length.value);
        i = rest;
    }
    return advance(origin, walk->outer_stride, i);
}

// Each kernel's first parameter is its own struct Plan, unless that is too large for a parameter.
#if PLAN_IS_IN_MEMORY
#define PLAN_PARAMETER global const Plan *given_plan
#define GIVEN_PLAN (*given_plan)
#else
#define PLAN_PARAMETER Plan given_plan
#define GIVEN_PLAN given_plan
#endif
