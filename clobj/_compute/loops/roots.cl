// Complex numbers, LANES at a time, and the roots of unity, for Fourier transforms.
//
// The host defines R as a real type and T as its complex one. Reals and Indices have LANES of R and
// of Index, and Complexes has LANES real parts and then as many imaginary ones.

// No other kernel has to round as these do, and a fused multiply-add is the more accurate.
#pragma OPENCL FP_CONTRACT ON

#if IS_DOUBLE
#define REAL(digits) digits
#else
#define REAL(digits) digits##f
#endif

INLINE Complexes times(Complexes a, Complexes b) {
    return (Complexes)(a.lo * b.lo - a.hi * b.hi, a.lo * b.hi + a.hi * b.lo);
}

INLINE Complexes times_minus_i(Complexes a) { return (Complexes)(a.hi, -a.lo); }

// exp(-2 pi i m / n), for 0 <= m < n. `step` is pi / (2 n).
//
// Whole quarters of a turn are taken off in integers, so the error does not grow with n. For what
// is left, Taylor's series are both quicker and closer than OpenCL's sincos has to be.
INLINE Complexes root_of_unity(Indices m, Index n, R step) {
    const Indices whole = TO_INDICES(TO_REALS(m) * (step * REAL(2.5464790894703255)) + 0.5f);
    const Reals x = TO_REALS(4 * m - whole * n) * step, xx = x * x, quarters = TO_REALS(whole);
    Reals sine = 0, cosine = 0;
#if IS_DOUBLE
    sine = 1 / (R)355687428096000 * xx - 1 / (R)1307674368000;
    sine = (sine * xx + 1 / (R)6227020800) * xx - 1 / (R)39916800;
    cosine = (1 / (R)20922789888000 * xx - 1 / (R)87178291200) * xx + 1 / (R)479001600;
#endif
    sine = ((sine * xx + 1 / (R)362880) * xx - 1 / (R)5040) * xx + 1 / (R)120;
    sine = (sine * xx - 1 / (R)6) * xx * x + x;
    cosine = ((cosine * xx - 1 / (R)3628800) * xx + 1 / (R)40320) * xx - 1 / (R)720;
    cosine = ((cosine * xx + 1 / (R)24) * xx - 1 / (R)2) * xx + 1;

    const Reals from_half = fabs(quarters - 2);
    const Reals re = from_half == 1 ? sine : cosine, im = from_half == 1 ? cosine : sine;
    return (Complexes)(fabs(quarters - 1.5f) < 1 ? -re : re, fabs(quarters - 2.5f) < 1 ? im : -im);
}
