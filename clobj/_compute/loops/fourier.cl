// One pass over memory of Stockham's Fourier transform, with a radix of up to some thousands.
//
// A column is the `length` points that one butterfly of that radix combines. A work-group loads
// `width` columns into a tile, transforms them there in stages of small radices, and stores them.
// The stages work in place, and so leave the frequencies out of order; `places` says where each is.
//
// On a GPU an entry of the tile is one point. On a CPU, where a group has one work-item, it is a
// vector with a point from each of LANES columns.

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

typedef union { Complexes all; R parts[2 * LANES]; } Parts;

// The gaps spread points that are a power of two apart over the banks of local memory.
#define PADDED(i) ((i) + ((i) >> 4) + ((i) >> 8))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

#if FOR_CPU
#define SYNCHRONISE
// Or Intel's compiler spends seconds on vectors across work-items, which never run.
#define ATTRIBUTES __attribute__((vec_type_hint(Reals)))
#else
#define SYNCHRONISE barrier(CLK_LOCAL_MEM_FENCE)
#define ATTRIBUTES
#define BATCH 8  // the loads that a work-item has under way at once
#endif

INLINE T conjugate_if(bool condition, T v) { return (T)(v.x, condition ? -v.y : v.y); }

// What is done to point `i` of a row, on its way in or out.
INLINE T adjusted(const End *end, global const T *factors, Index i, T v) {
    v = conjugate_if(end->conjugates_before, v);
    if (end->has_factors) {
        const T factor = factors[i];
        v = (T)(v.x * factor.x - v.y * factor.y, v.x * factor.y + v.y * factor.x);
    }
    return conjugate_if(end->conjugates_after, v);
}

INLINE bool is_own_mirror(const End *end, Index i) {
    return end->period && (i == 0 || 2 * i == end->period);
}

// This uses nothing that it loads, so that a GPU can have several loads under way.
INLINE T fetch(const End *end, global const R *source, Index row, Index i) {
    const Index stored = end->period ? min(i, end->period - i) : i;
    if (stored < 0 || stored >= end->count) return 0;
    const Index at = row + stored * end->stride;
    return end->is_real ? (T)(source[at], 0) : ((global const T *)source)[at];
}

INLINE T prepared(const End *end, global const T *factors, Index i, T fetched) {
    if (i >= (end->period ? end->period : end->count)) return 0;
    if (is_own_mirror(end, i)) fetched.y = 0;
    return adjusted(end, factors, i, conjugate_if(end->period && 2 * i > end->period, fetched));
}

INLINE void emit(const End *end, global R *target, global const T *factors, Index row, Index i,
                 T v) {
    if (i >= end->count) return;
    v = adjusted(end, factors, i, v);
    if (is_own_mirror(end, i)) v.y = 0;
    const Index at = row + i * end->stride;
    if (end->is_real) target[at] = v.x;
    else ((global T *)target)[at] = v;
}

// A work-item's share of the tile: every so many points, of every so many columns.
typedef struct { int column, column_step, point, point_step; } Share;

INLINE Share share_of(const End *end) {
#if FOR_CPU
    return (Share){0, LANES, 0, 1};
#else
    const int item = get_local_id(0), bits = end->sharing_bits;
    const int sharing = 1 << bits, columns = (int)get_local_size(0) >> bits;
    if (end->is_along) return (Share){item >> bits, columns, item & (sharing - 1), sharing};
    return (Share){item & (columns - 1), columns, item >> (31 - clz(columns)), sharing};
#endif
}

// Loads `width` columns, from column `left` on. Spare lanes repeat the last one.
INLINE void load_tile(const Plan *plan, local Complexes *tile, Index left, int width,
                      global const R *source, global const T *factors) {
    const End *end = &plan->source;
    const Share share = share_of(end);
    const int length = plan->length;
    for (int column = share.column; column < width; column += share.column_step) {
        const int top = column / LANES * length;
#if FOR_CPU
        Position at[LANES];
        for (int lane = 0; lane < LANES; lane++)
            at[lane] = locate(&plan->columns, plan->origin, left + min(column + lane, width - 1));
        const bool is_plain = !(end->period || end->has_factors);
        for (int t = 0; t < length; t++) {
            Parts points;
            for (int lane = 0; lane < LANES; lane++) {
                const Index i = at[lane].of[FIRST] + t * plan->source_gap;
                T v = fetch(end, source, at[lane].of[SOURCE], i);
                if (is_plain) v = conjugate_if(end->conjugates_before, v);
                else v = prepared(end, factors, i, v);
                points.parts[lane] = v.x;
                points.parts[LANES + lane] = v.y;
            }
            tile[PADDED(top + t)] = points.all;
        }
#else
        const Position at = locate(&plan->columns, plan->origin, left + column);
        for (int start = share.point; start < length; start += BATCH * share.point_step) {
            T batch[BATCH];
            UNROLLED(k, BATCH) {
                const int t = min(start + k * share.point_step, length - 1);
                batch[k] = fetch(end, source, at.of[SOURCE], at.of[FIRST] + t * plan->source_gap);
            }
            UNROLLED(k, BATCH) {
                const int t = start + k * share.point_step;
                if (t < length) {
                    const Index i = at.of[FIRST] + t * plan->source_gap;
                    tile[PADDED(top + t)] = prepared(end, factors, i, batch[k]);
                }
            }
        }
#endif
    }
}

// One stage: butterflies of points that are `gap` apart, then twiddles unless it is the last.
// `reciprocal` is 2^31 / gap, rounded up.
INLINE void run_stage(local Complexes *tile, int entries, int radix, int gap, uint reciprocal,
                      global const T *twiddles) {
    for (int b = get_local_id(0); b < entries / radix; b += get_local_size(0)) {
        const int block = (ulong)(2u * b) * reciprocal >> 32, k = b - block * gap;
        const int first = block * gap * radix + k;
        Complexes v[16];
        UNROLLED(t, radix) v[t] = tile[PADDED(first + t * gap)];
        butterfly(v, radix);
        if (gap > 1) UNROLLED(t, radix - 1) {
            const T twiddle = twiddles[t * gap + k];
            v[t + 1] = times(v[t + 1], (Complexes)((Reals)twiddle.x, (Reals)twiddle.y));
        }
        UNROLLED(t, radix) tile[PADDED(first + t * gap)] = v[t];
    }
}

INLINE void store_tile(const Plan *plan, local const Complexes *tile, Index left, int width,
                       global R *target, global const T *factors, global const int *places,
                       R step, R scale) {
    const End *end = &plan->target;
    const Share share = share_of(end);
    const int length = plan->length;
    for (int column = share.column; column < width; column += share.column_step) {
        const int top = column / LANES * length, lanes = min(LANES, width - column);
        Index rows[LANES], firsts[LANES];
        union { Indices all; Index of[LANES]; } powers;
        for (int lane = 0; lane < LANES; lane++) {
            const Index own = left + column + min(lane, lanes - 1);
            const Position at = locate(&plan->columns, plan->origin, own);
            rows[lane] = at.of[TARGET];
            firsts[lane] = at.of[FIRST] + at.of[POWER] * plan->target_gap * (length - 1);
            powers.of[lane] = at.of[POWER];
        }
        for (int u = share.point; u < length; u += share.point_step) {
            const int entry = top + places[u];
            Parts v = {tile[PADDED(entry)] * scale};
            if (plan->order)
                v.all = times(v.all, root_of_unity(powers.all * (Index)u, plan->order, step));
            for (int lane = 0; lane < (LANES > 1 ? lanes : 1); lane++) {
                const T point = (T)(v.parts[lane], v.parts[LANES + lane]);
                emit(end, target, factors, rows[lane], firsts[lane] + u * plan->target_gap, point);
            }
        }
    }
}

// `places` is followed by the radix, the gap and its reciprocal for each stage. The stages'
// `twiddles` follow one another. `step` is pi / (2 order).
ATTRIBUTES
kernel void fourier_pass(Plan given_plan, R step, R scale, global const R *source, global R *target,
                         global const T *source_factors, global const T *target_factors,
                         global const int *places, global const T *twiddles) {
    local Complexes tile[PADDED(TILE)];
    const Plan plan = given_plan;
    const Index left = (Index)get_group_id(0) * plan.width;
    const int width = min(plan.width, plan.columns.size - left);
    const int entries = (width + LANES - 1) / LANES * plan.length;

    load_tile(&plan, tile, left, width, source, source_factors);
    SYNCHRONISE;
    for (int n = 0; n < plan.stages; n++) {
        global const int *stage = places + plan.length + 3 * n;
        const int radix = stage[0], gap = stage[1];
        switch (radix) {
#define CASE(RADIX) case RADIX: run_stage(tile, entries, RADIX, gap, stage[2], twiddles); break;
            CASE(2) CASE(3) CASE(4) CASE(5) CASE(7) CASE(8) CASE(16)
        }
        twiddles += (radix - 1) * gap;
        SYNCHRONISE;
    }
    store_tile(&plan, tile, left, width, target, target_factors, places, step, scale);
}
