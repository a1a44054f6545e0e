// Moves elements between the operands and Values, which holds LANES of each.
//
// The lanes are the elements first, first + step, ... of a walk. Those from `end` on are loaded
// as copies of the first, and are never stored. The host lists the operands in INPUTS and OUTPUTS,
// each with its number and the way in which it is stored.

#define load_plain(array, at) array[at]
#define load_bool(array, at) (array[at] != 0)
#define load_half(array, at) vload_half(0, array + (at))
#define load_index(array, at) (at)  // an operand that has no memory: its offset is its value
#define store_plain(array, at, value) array[at] = value
#define store_bool store_plain
#define store_half(array, at, value) vstore_half_rte(value, 0, array + (at))

#define LOAD(k, how) values->of##k[lane] = load_##how(array##k, at.of[k]);
#define STORE(k, how) store_##how(array##k, at.of[k], values->of##k[lane]);

// On a CPU the lanes are neighbours. Within one row they are found together, and where the stride
// is 1 they move as a vector.
#define ARE_IN_ONE_ROW (FOR_CPU && LANES > 1 && min(end - first, rest_of_row(walk, first)) >= LANES)
#define IN_ROW(k, stride) ((long)at.of[k] + lane * (long)(stride))
#define LOAD_ROW(k, how) \
    if (walk->row_stride.of[k] == 1) { \
        EACH_LANE values->of##k[lane] = load_##how(array##k, IN_ROW(k, 1)); \
    } else { \
        EACH_LANE values->of##k[lane] = load_##how(array##k, IN_ROW(k, walk->row_stride.of[k])); \
    }
#define STORE_ROW(k, how) \
    if (walk->row_stride.of[k] == 1) { \
        EACH_LANE store_##how(array##k, IN_ROW(k, 1), values->of##k[lane]); \
    } else { \
        EACH_LANE store_##how(array##k, IN_ROW(k, walk->row_stride.of[k]), values->of##k[lane]); \
    }

INLINE void load_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    if (ARE_IN_ONE_ROW) {
        Position at = locate(walk, origin, first);
        INPUTS(LOAD_ROW)
    } else {
        EACH_LANE {
            Index i = first + lane * step;
            Position at = locate(walk, origin, i < end ? i : first);
            INPUTS(LOAD)
        }
    }
}

INLINE void store_lanes(
    Values *values, const Walk *walk, Position origin, Index first, Index step, Index end, PARAMETERS
) {
    if (ARE_IN_ONE_ROW) {
        Position at = locate(walk, origin, first);
        OUTPUTS(STORE_ROW)
    } else {
        EACH_LANE if (first + lane * step < end) {
            Position at = locate(walk, origin, first + lane * step);
            OUTPUTS(STORE)
        }
    }
}
