// Copies between two layouts of up to 8 axes. Each work-item moves one WORD, which the build
// defines. Offsets and strides count WORDs.

// Takes this axis's index out of `rest`, and moves both positions along it.
#define STEP(axis) \
    if (shape.axis > 1) { \
        long at = rest % shape.axis; \
        rest /= shape.axis; \
        to += at * to_strides.axis; \
        from += at * from_strides.axis; \
    }

kernel void copy(global WORD *dst, long to, long8 to_strides,
                 global const WORD *src, long from, long8 from_strides, long8 shape) {
    long rest = get_global_id(0);
    STEP(s7) STEP(s6) STEP(s5) STEP(s4) STEP(s3) STEP(s2) STEP(s1) STEP(s0)
    dst[to] = src[from];
}
