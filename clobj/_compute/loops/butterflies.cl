// Fourier transforms of 2, 3, 4, 5, 7, 8 and 16 points, in place. The radix is always a constant,
// so that the loops unroll and the points stay in registers.

// v exp(-2 pi i sixteenths / 16), for less than half a turn.
INLINE Complexes turned(Complexes v, int sixteenths) {
    const R cosine = REAL(0.92387953251128675613), sine = REAL(0.38268343236508977173);
    if (sixteenths & 4) v = times_minus_i(v);
    switch (sixteenths & 3) {
    case 1: return v * cosine + times_minus_i(v) * sine;
    case 2: return (v + times_minus_i(v)) * REAL(0.70710678118654752440);
    case 3: return v * sine + times_minus_i(v) * cosine;
    default: return v;
    }
}

// The butterflies of radix 2 between points that are `gap` apart.
INLINE void halve(Complexes *v, int radix, int gap) {
#pragma unroll
    for (int pair = 0; pair < radix / 2; pair++) {
        const int k = pair % gap, i = 2 * pair - k;
        const Complexes difference = v[i] - v[i + gap];
        v[i] += v[i + gap];
        v[i + gap] = turned(difference, k * 8 / gap);
    }
}

// The cosine and sine of 2 pi k / radix, for k from 1 to radix / 2, and the radices 3, 5 and 7.
constant R COSINES[3][3] = {
    {REAL(-0.5)},
    {REAL(0.30901699437494742410), REAL(-0.80901699437494742410)},
    {REAL(0.62348980185873353053), REAL(-0.22252093395631440429), REAL(-0.90096886790241912624)},
};
constant R SINES[3][3] = {
    {REAL(0.86602540378443864676)},
    {REAL(0.95105651629515357212), REAL(0.58778525229247312917)},
    {REAL(0.78183148246802980871), REAL(0.97492791218182360702), REAL(0.43388373911755812048)},
};

// Points k and radix - k share their cosines, and have opposite sines.
INLINE void odd_butterfly(Complexes *v, int radix) {
    const int pairs = radix / 2;
    const Complexes first = v[0];
    Complexes sums[3], differences[3];
#pragma unroll
    for (int k = 1; k <= pairs; k++) {
        sums[k - 1] = v[k] + v[radix - k];
        differences[k - 1] = times_minus_i(v[k] - v[radix - k]);
        v[0] += sums[k - 1];
    }
#pragma unroll
    for (int u = 1; u <= pairs; u++) {
        Complexes even = first, odd = 0;
#pragma unroll
        for (int k = 1; k <= pairs; k++) {
            const int m = u * k % radix, entry = (m > pairs ? radix - m : m) - 1;
            const R sine = SINES[pairs - 1][entry];
            even += sums[k - 1] * COSINES[pairs - 1][entry];
            odd += differences[k - 1] * (m > pairs ? -sine : sine);
        }
        v[u] = even + odd;
        v[radix - u] = even - odd;
    }
}

// A power of two leaves its frequencies in bit-reversed order.
INLINE void butterfly(Complexes *v, int radix) {
    if (radix % 2) {
        odd_butterfly(v, radix);
    } else {
        if (radix > 8) halve(v, radix, 8);
        if (radix > 4) halve(v, radix, 4);
        if (radix > 2) halve(v, radix, 2);
        halve(v, radix, 1);
    }
}
