// Moves elements between the operands and Values on a GPU, after lanes.cl.
//
// The lanes are the elements first, first + step, ... of a walk. Those from `end` on are loaded
// as copies of the first, and are never stored.

#define LOAD(k, how, dtype, array) values->of##k[lane] = load_##how(array, at.of[k]);
#define STORE(k, how, dtype, array) store_##how(array, at.of[k], values->of##k[lane]);

INLINE void load_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    EACH_LANE {
        Index i = first + lane * step;
        Position at = locate(walk, origin, i < end ? i : first);
        INPUTS(LOAD)
    }
}

INLINE void store_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    EACH_LANE if (first + lane * step < end) {
        Position at = locate(walk, origin, first + lane * step);
        OUTPUTS(STORE)
    }
}
