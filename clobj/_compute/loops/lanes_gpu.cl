// Moves elements between the operands and Values on a GPU, after lanes.cl.
//
// Finding an element from its flat index costs more than most operations do. So where it can, a
// loop keeps a work-item's lanes on one axis.

#define LOAD(k, how, dtype, array) values->of##k[lane] = load_##how(array, at.of[k]);
#define STORE(k, how, dtype, array) store_##how(array, at.of[k], values->of##k[lane]);

// The lanes are the elements first, first + step, ... of a walk. Those from `end` on are loaded as
// copies of the element before it, and are never stored.
#if HAS_ONE_AXIS
#define LOCATE(i) advance(origin, walk->outer_stride, i)
#else
#define LOCATE(i) locate(walk, origin, i)
#endif

INLINE void load_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    EACH_LANE {
        const Position at = LOCATE(min(first + lane * step, end - 1));
        INPUTS(LOAD)
    }
}

INLINE void store_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    EACH_LANE if (first + lane * step < end) {
        const Position at = LOCATE(first + lane * step);
        OUTPUTS(STORE)
    }
}
