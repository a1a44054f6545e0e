// Loads and stores the tile of fourier.cl on a GPU, where an entry of the tile is one point.

#define SYNCHRONISE barrier(CLK_LOCAL_MEM_FENCE)
#define ATTRIBUTES
// The points that a work-item has under way at once.
#define LOADS 8
#define STORES 4

// A work-item's share of the tile: every so many points, of every so many columns.
typedef struct { int column, column_step, point, point_step; } Share;

INLINE Share share_of(const End *end) {
    const int item = get_local_id(0), bits = end->sharing_bits;
    const int sharing = 1 << bits, columns = (int)get_local_size(0) >> bits;
    if (end->is_along) return (Share){item >> bits, columns, item & (sharing - 1), sharing};
    return (Share){item & (columns - 1), columns, item >> (31 - clz(columns)), sharing};
}

// Most ends are of whole complex rows. They get a call of their own, with constants for their flags.
#define WITH_CONSTANTS(end, call) \
    if (end.period || end.is_real) { \
        call; \
    } else if (end.has_factors) { \
        end.period = end.is_real = 0, end.has_factors = 1; \
        call; \
    } else { \
        end.period = end.is_real = end.has_factors = 0; \
        call; \
    }

// A point beyond the end of a column is loaded as the last one, and never stored.
INLINE void load_column(const Plan *plan, const End *end, const Position *at, local T *tile, int top,
                        global const R *source, global const T *factors) {
    const Share share = share_of(end);
    for (int start = share.point; start < plan->length; start += LOADS * share.point_step) {
        T points[LOADS], own_factors[LOADS];
        UNROLLED(k, LOADS) {
            const int t = min(start + k * share.point_step, (int)plan->length - 1);
            const Index i = at->of[FIRST] + t * plan->source_gap;
            points[k] = fetch(end, source, at->of[SOURCE], i);
            own_factors[k] = factor_of(end, factors, i);
        }
        UNROLLED(k, LOADS) {
            const int t = start + k * share.point_step;
            const Index i = at->of[FIRST] + min(t, (int)plan->length - 1) * plan->source_gap;
            const T point = prepared(end, own_factors[k], i, points[k]);
            if (t < plan->length) tile[PADDED(top + t)] = point;
        }
    }
}

// Of `width` columns, from column `left` on.
INLINE void load_tile(const Plan *plan, local T *tile, Index left, int width,
                      global const R *source, global const T *factors) {
    End end = plan->source;
    const Share share = share_of(&end);
    for (int column = share.column; column < width; column += share.column_step) {
        const Position at = locate(&plan->columns, plan->origin, left + column);
        const int top = column * plan->length;
        WITH_CONSTANTS(end, load_column(plan, &end, &at, tile, top, source, factors))
    }
}

INLINE void store_column(const Plan *plan, const End *end, const Position *at, local const T *tile,
                         int top, global R *target, global const T *factors,
                         global const int *places, R step, R scale) {
    const Share share = share_of(end);
    const Index first = first_result(plan, at);
    for (int start = share.point; start < plan->length; start += STORES * share.point_step) {
        T points[STORES], own_factors[STORES];
        int us[STORES];
        UNROLLED(k, STORES) {
            us[k] = min(start + k * share.point_step, (int)plan->length - 1);
            const int entry = top + places[us[k]];
            own_factors[k] = factor_of(end, factors, first + us[k] * plan->target_gap);
            points[k] = tile[PADDED(entry)] * scale;
        }
        if (plan->order) UNROLLED(k, STORES)
            points[k] = times(points[k], root_of_unity(at->of[POWER] * us[k], plan->order, step));
        UNROLLED(k, STORES) if (start + k * share.point_step < plan->length) {
            const Index i = first + us[k] * plan->target_gap;
            emit(end, target, own_factors[k], at->of[TARGET], i, points[k]);
        }
    }
}

INLINE void store_tile(const Plan *plan, local const T *tile, Index left, int width,
                       global R *target, global const T *factors, global const int *places,
                       R step, R scale) {
    End end = plan->target;
    const Share share = share_of(&end);
    for (int column = share.column; column < width; column += share.column_step) {
        const Position at = locate(&plan->columns, plan->origin, left + column);
        const int top = column * plan->length;
        WITH_CONSTANTS(
            end, store_column(plan, &end, &at, tile, top, target, factors, places, step, scale))
    }
}
