// The plan of a pass of fourier.cl, and how it reads and writes one point.

// What a Position has for a column: where its row starts in each array, the index in that row of
// its first point, and the power of the pass's root of unity that its twiddles are powers of.
enum { SOURCE, TARGET, FIRST, POWER };

// How the source is read, or the target written.
typedef struct {
    Index stride;  // along a row
    Index count;  // the points in a row; any others are read as 0, or not written
    Index period;  // if a row is the first half of a Hermitian one, the whole one's length; else 0
    Index is_real;
    Index conjugates_before, has_factors, conjugates_after;  // what is done to a point, in order
    Index is_along;  // whether neighbouring work-items share a column, or take neighbouring ones
    Index sharing_bits;  // the logarithm of how many work-items share a column
} End;

typedef struct {
    Position origin;
    Walk columns;
    End source, target;
    Index length, width, stages;
    Index source_gap, target_gap;  // between the indices of a column's points
    Index order;  // of the pass's root of unity; the last pass has 0, and no twiddles
} Plan;

// The gaps spread points that are a power of two apart over the banks of local memory.
#define PADDED(i) ((i) + ((i) >> 4) + ((i) >> 8))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

INLINE T conjugate_if(bool condition, T v) { return (T)(v.x, condition ? -v.y : v.y); }

INLINE bool is_own_mirror(const End *end, Index i) {
    return end->period && (i == 0 || 2 * i == end->period);
}

// These two use nothing that they load, so that a GPU can have several loads under way.
INLINE T fetch(const End *end, global const R *source, Index row, Index i) {
    const Index stored = end->period ? min(i, end->period - i) : i;
    if (stored < 0 || stored >= end->count) return 0;
    const Index at = row + stored * end->stride;
    return end->is_real ? (T)(source[at], 0) : ((global const T *)source)[at];
}

INLINE T factor_of(const End *end, global const T *factors, Index i) {
    return end->has_factors && i < max(end->period, end->count) ? factors[i] : (T)0;
}

// What is done to a point on its way in or out.
INLINE T adjusted(const End *end, T factor, T v) {
    v = conjugate_if(end->conjugates_before, v);
    if (end->has_factors) v = (T)(v.x * factor.x - v.y * factor.y, v.x * factor.y + v.y * factor.x);
    return conjugate_if(end->conjugates_after, v);
}

INLINE T prepared(const End *end, T factor, Index i, T fetched) {
    if (is_own_mirror(end, i)) fetched.y = 0;
    const T v = adjusted(end, factor, conjugate_if(end->period && 2 * i > end->period, fetched));
    return i < max(end->period, end->count) ? v : (T)0;
}

INLINE void emit(const End *end, global R *target, T factor, Index row, Index i, T v) {
    v = adjusted(end, factor, v);
    if (is_own_mirror(end, i)) v.y = 0;
    if (i >= end->count) return;
    const Index at = row + i * end->stride;
    if (end->is_real) target[at] = v.x;
    else ((global T *)target)[at] = v;
}

// The index in its row of a column's first result.
INLINE Index first_result(const Plan *plan, const Position *at) {
    return at->of[FIRST] + at->of[POWER] * plan->target_gap * (plan->length - 1);
}
