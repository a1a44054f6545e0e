// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and unbiased integers from it.
//
// clobj/numpy/random.py describes the stream, which must never change. The host defines WORD_BITS
// as 32 or 64, and BLOCKS as how many blocks are worked out together, each in a lane of a vector.

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#if BLOCKS == 1
#define VECTOR(name) name
#define ANY(condition) (condition)
#else
#define VECTOR(name) JOIN(name, BLOCKS)
#define ANY(condition) any(condition)
#endif
#define CONVERT(type, value) JOIN(convert_, VECTOR(type))(value)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if WORD_BITS == 32
#define Word uint
#define PER_BLOCK 4
#else
#define Word ulong
#define PER_BLOCK 2
#endif
#define EACH_WORD _Pragma("unroll") for (int k = 0; k < PER_BLOCK; k++)

// Of a product. Each form is the quicker on its kind of device.
#if BLOCKS == 1
#define HIGH_HALF mul_hi
#else
#define HIGH_HALF(x, y) CONVERT(uint, CONVERT(ulong, x) * (ulong)(y) >> 32)
#endif

// Replaces the four words of a counter with its random ones.
ALWAYS_INLINE void philox(VECTOR(uint) *c, uint key0, uint key1) {
#pragma unroll
    for (int turn = 0; turn < 10; turn++) {
        const VECTOR(uint) first = c[0], second = c[2];
        c[0] = HIGH_HALF(second, 0xCD9E8D57u) ^ c[1] ^ key0;
        c[1] = second * 0xCD9E8D57u;
        c[2] = HIGH_HALF(first, 0xD2511F53u) ^ c[3] ^ key1;
        c[3] = first * 0xD2511F53u;
        key0 += 0x9E3779B9u;
        key1 += 0xBB67AE85u;
    }
}

ALWAYS_INLINE void draw_words(
    VECTOR(Word) *words, ulong key, ulong call, VECTOR(ulong) block, uint attempt
) {
    VECTOR(uint) c[4];
    c[0] = CONVERT(uint, block);
    c[1] = CONVERT(uint, block >> 32) | attempt << 24;
    c[2] = (uint)call;
    c[3] = (uint)(call >> 32);
    philox(c, (uint)key, (uint)(key >> 32));
#if WORD_BITS == 32
    EACH_WORD words[k] = c[k];
#else
    EACH_WORD words[k] = upsample(c[2 * k + 1], c[2 * k]);
#endif
}

// Integers below `count`, by Lemire's method. A count of 0 stands for 2^WORD_BITS.
// `surplus` is 2^WORD_BITS % count: with so many words rejected, each result has equally many.
ALWAYS_INLINE void draw_below(
    VECTOR(Word) *words, ulong key, ulong call, VECTOR(ulong) block, Word count, Word surplus
) {
    draw_words(words, key, call, block, 0);
    for (uint attempt = 1; attempt < 256; attempt++) {  // each fails less than half the time
        int is_rejected = 0;
        EACH_WORD is_rejected |= ANY(words[k] * count < surplus);
        if (!is_rejected) break;
        VECTOR(Word) fresh[PER_BLOCK];
        draw_words(fresh, key, call, block, attempt);
        EACH_WORD words[k] = words[k] * count < surplus ? fresh[k] : words[k];
    }
    if (count) EACH_WORD words[k] = mul_hi(words[k], (VECTOR(Word))count);
}

#if BLOCKS == 1
// One element alone, for an expression in which each has its own bounds.
ALWAYS_INLINE Word integer_between(Word low, Word last, ulong key, ulong call, ulong index) {
    const Word count = last - low + 1;
    Word words[PER_BLOCK], own = 0;
    draw_below(words, key, call, index / PER_BLOCK, count, count ? (0 - count) % count : 0);
    EACH_WORD own = k == index % PER_BLOCK ? words[k] : own;
    return low + own;
}
#endif
