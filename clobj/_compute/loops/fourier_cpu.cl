// Loads and stores the tile of fourier.cl on a CPU, where a group has one work-item.
//
// An entry of the tile is a vector with a point from each of LANES columns. Spare lanes repeat the
// last column.

#define SYNCHRONISE
// Or Intel's compiler spends seconds on vectors across work-items, which never run.
#define ATTRIBUTES __attribute__((vec_type_hint(Reals)))

typedef union { Complexes all; R parts[2 * LANES]; } Parts;

// Of `width` columns, from column `left` on.
INLINE void load_tile(const Plan *plan, local Complexes *tile, Index left, int width,
                      global const R *source, global const T *factors) {
    const End *end = &plan->source;
    const bool is_plain = !(end->period || end->has_factors);
    const int length = plan->length;
    for (int column = 0; column < width; column += LANES) {
        const int top = column / LANES * length;
        Position at[LANES];
        for (int lane = 0; lane < LANES; lane++)
            at[lane] = locate(&plan->columns, plan->origin, left + min(column + lane, width - 1));
        for (int t = 0; t < length; t++) {
            Parts points;
            for (int lane = 0; lane < LANES; lane++) {
                const Index i = at[lane].of[FIRST] + t * plan->source_gap;
                T v = fetch(end, source, at[lane].of[SOURCE], i);
                if (is_plain) v = conjugate_if(end->conjugates_before, v);
                else v = prepared(end, factor_of(end, factors, i), i, v);
                points.parts[lane] = v.x;
                points.parts[LANES + lane] = v.y;
            }
            tile[PADDED(top + t)] = points.all;
        }
    }
}

INLINE void store_tile(const Plan *plan, local const Complexes *tile, Index left, int width,
                       global R *target, global const T *factors, global const int *places,
                       R step, R scale) {
    const End *end = &plan->target;
    const int length = plan->length;
    for (int column = 0; column < width; column += LANES) {
        const int top = column / LANES * length, lanes = min(LANES, width - column);
        Index rows[LANES], firsts[LANES];
        union { Indices all; Index of[LANES]; } powers;
        for (int lane = 0; lane < LANES; lane++) {
            const Index own = left + column + min(lane, lanes - 1);
            const Position at = locate(&plan->columns, plan->origin, own);
            rows[lane] = at.of[TARGET];
            firsts[lane] = first_result(plan, &at);
            powers.of[lane] = at.of[POWER];
        }
        for (int u = 0; u < length; u++) {
            const int entry = top + places[u];
            Parts v = {tile[PADDED(entry)] * scale};
            if (plan->order)
                v.all = times(v.all, root_of_unity(powers.all * (Index)u, plan->order, step));
            for (int lane = 0; lane < lanes; lane++) {
                const Index i = firsts[lane] + u * plan->target_gap;
                const T point = (T)(v.parts[lane], v.parts[LANES + lane]);
                emit(end, target, factor_of(end, factors, i), rows[lane], i, point);
            }
        }
    }
}
