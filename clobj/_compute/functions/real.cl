// NumPy's functions of real numbers that OpenCL lacks, or defines in another way.
// T is float or double. A constant such as M_LN2_T has the precision of T.

// It has the sign of y.
static T real_remainder_T(T x, T y) {
    T rest = fmod(x, y);
    if (rest == 0) return copysign((T)0, y);
    return y != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

// It agrees with the remainder, which floor(x / y) would not for 1 // 0.1.
static T real_floor_divide_T(T x, T y) {
    // With an infinity, the array API standard has the plain quotient.
    if (y == 0 || isinf(x) || isinf(y)) return x / y;
    T rest = fmod(x, y), whole = (x - rest) / y;
    if (rest != 0 && (rest < 0) != (y < 0)) whole -= 1;
    if (whole == 0) return copysign((T)0, x / y);
    T below = floor(whole);
    return whole - below > 0.5f ? below + 1 : below;
}

static T log_add_exp_T(T x, T y) {
    if (x == y) return x + M_LN2_T;  // which covers two infinities of one sign
    return (x > y ? x : y) + log1p(exp(-fabs(x - y)));
}

// The neighbour among float16s, which x and y both are.
static T next_half_T(T x, T y) {
    if (isnan(x) || isnan(y) || x == y) return x == y ? y : x + y;
    if (x == 0) return copysign(0x1p-24f, y);
    ushort bits;
    vstore_half_rte(x, 0, (private half *)&bits);
    bits += (y > x) == (x > 0) ? 1 : -1;
    return vload_half(0, (private half *)&bits);
}
