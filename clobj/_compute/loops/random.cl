// Fills a dense array of T with one distribution, from the blocks of philox.cl.
//
// The host defines UNIFORM, NORMAL, EXPONENTIAL or INTEGERS. For the last, T is unsigned.

#ifdef INTEGERS

#define PARAMETERS Word low, Word count, Word surplus
#define ARGUMENTS low, count, surplus

ALWAYS_INLINE void draw(VECTOR(T) *values, ulong key, ulong call, VECTOR(ulong) block, PARAMETERS) {
    VECTOR(Word) words[PER_BLOCK];
    draw_below(words, key, call, block, count, surplus);
    EACH_WORD values[k] = CONVERT(T, low + words[k]);
}

#else

#define PARAMETERS T offset, T scale, T most
#define ARGUMENTS offset, scale, most

#if WORD_BITS == 32
#define SPARE_BITS 8  // those of a word for which T has no room
#define WORD_UNIT 0x1p-32f
#else
#define SPARE_BITS 11
#define WORD_UNIT 0x1p-64
#endif

// In [0, 1). Nothing is rounded, so every device agrees.
ALWAYS_INLINE VECTOR(T) uniform(VECTOR(Word) word) {
    return CONVERT(T, word >> SPARE_BITS) * (WORD_UNIT * (1 << SPARE_BITS));
}

// The logarithm is of a number in (0, 1], whose small values use every bit, for a long tail.
ALWAYS_INLINE VECTOR(T) exponential(VECTOR(Word) word) {
    return (T)0 - log(CONVERT(T, word) * WORD_UNIT + WORD_UNIT / 2);
}

// The sine and the cosine of 2 pi uniform(word).
ALWAYS_INLINE VECTOR(T) on_circle(VECTOR(Word) word, VECTOR(T) *cosine) {
#if WORD_BITS == 64
    return sincos(2 * M_PI * uniform(word), cosine);
#else
    // Whole quarters of a turn come off exactly in integers, which is most of sincos's work.
    // Taylor's series serve for the eighth of a turn that is left either way.
    const VECTOR(uint) quarters = (word + (1u << 29)) >> 30;
    const VECTOR(int) rest = JOIN(as_, VECTOR(int))(word >> SPARE_BITS << (SPARE_BITS + 2));
    const VECTOR(T) x = CONVERT(T, rest) * (M_PI_2_F * WORD_UNIT), xx = x * x;
    const VECTOR(T) odd = fma(fma(fma(xx, 1 / 362880.f, -1 / 5040.f), xx, 1 / 120.f), xx, -1 / 6.f);
    const VECTOR(T) even = fma(fma(fma(xx, 1 / 40320.f, -1 / 720.f), xx, 1 / 24.f), xx, -1 / 2.f);
    const VECTOR(T) s = fma(odd, xx * x, x), c = fma(even, xx, 1.f);
    const VECTOR(T) re = (quarters & 1) != 0 ? -s : c, im = (quarters & 1) != 0 ? c : s;
    *cosine = quarters > 1 ? -re : re;
    return quarters > 1 ? -im : im;
#endif
}

ALWAYS_INLINE void draw(VECTOR(T) *values, ulong key, ulong call, VECTOR(ulong) block, PARAMETERS) {
    VECTOR(Word) words[PER_BLOCK];
    draw_words(words, key, call, block, 0);
#if defined(UNIFORM)
    EACH_WORD values[k] = fmin(offset + scale * uniform(words[k]), most);
#elif defined(EXPONENTIAL)
    EACH_WORD values[k] = offset + scale * exponential(words[k]);
#else
    EACH_WORD if (k % 2 == 0) {  // Box and Muller's method makes two from two
        const VECTOR(T) radius = sqrt((T)2 * exponential(words[k]));
        VECTOR(T) cosine;
        const VECTOR(T) sine = on_circle(words[k | 1], &cosine);
        values[k] = offset + scale * (radius * cosine);
        values[k | 1] = offset + scale * (radius * sine);
    }
#endif
}

#endif

// A whole block is one aligned store. Only the array's last can be cut short.
ALWAYS_INLINE void store_block(global T *out, ulong size, ulong block, const T *values) {
    const ulong first = block * PER_BLOCK;
    if (first + PER_BLOCK <= size) {
        ((global JOIN(T, PER_BLOCK) *)out)[block] = JOIN(vload, PER_BLOCK)(0, values);
    } else {
        EACH_WORD if (first + k < size) out[first + k] = values[k];
    }
}

// A work-item makes RUN blocks: on a GPU a group's width apart, and on a CPU BLOCKS at a time.
kernel void KERNEL_NAME(
    global T *buffer, ulong origin, ulong size, ulong key, ulong call, PARAMETERS
) {
    VECTOR(T) values[PER_BLOCK];
#if BLOCKS == 1
    ulong block = (ulong)get_group_id(0) * get_local_size(0) * RUN + get_local_id(0);
#pragma unroll 1
    for (int n = 0; n < RUN && block * PER_BLOCK < size; n++, block += get_local_size(0)) {
        draw(values, key, call, block, ARGUMENTS);
        store_block(buffer + origin, size, block, values);
    }
#else
    const ulong16 lanes = (ulong16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const ulong start = (ulong)get_group_id(0) * RUN;
    for (ulong block = start; block < start + RUN && block * PER_BLOCK < size; block += BLOCKS) {
        draw(values, key, call, block + lanes, ARGUMENTS);
        T by_word[PER_BLOCK][BLOCKS];
        EACH_WORD vstore16(values[k], 0, by_word[k]);
        for (int lane = 0; lane < BLOCKS; lane++) {
            T own[PER_BLOCK];
            EACH_WORD own[k] = by_word[k][lane];
            store_block(buffer + origin, size, block + lane, own);
        }
    }
#endif
}
