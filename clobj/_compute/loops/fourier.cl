// One pass over memory of Stockham's Fourier transform, with a radix of up to some thousands.
//
// A column is the `length` points that one butterfly of that radix combines. A work-group loads
// `width` columns into a tile, transforms them there in stages of small radices, and stores them.
// The stages work in place, and so leave the frequencies out of order; `places` says where each is.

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

// `places` is followed by the radix, the gap and its reciprocal for each stage. The stages'
// `twiddles` follow one another. `step` is pi / (2 order).
ATTRIBUTES
kernel void fourier_pass(
    Plan given_plan, R step, R scale, global const R *restrict source, global R *restrict target,
    global const T *restrict source_factors, global const T *restrict target_factors,
    global const int *restrict places, global const T *restrict twiddles
) {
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
