// NumPy's integer arithmetic, which never traps. T is an integer type, and U an unsigned one that
// is at least as wide and is not promoted to int: unlike T, it wraps around.

// Dividing the lowest number by -1 would trap, as dividing by 0 does.
static T signed_floor_divide_T(T x, T y) {
    if (y == 0 || y == -1) return y ? (T)(0 - (U)x) : 0;
    T whole = x / y;
    return whole - (whole * y != x && (x < 0) != (y < 0));
}

static T signed_remainder_T(T x, T y) {
    if (y == 0 || y == -1) return 0;
    T rest = x % y;
    return rest && (rest < 0) != (y < 0) ? rest + y : rest;
}

// By squaring, so it is exact until it wraps around.
static T integer_power_T(T x, T y) {
    U result = 1, square = x;
    for (; y > 0; y >>= 1, square *= square)
        if (y & 1) result *= square;
    return result;
}

// OpenCL takes the count modulo the width, but NumPy shifts every bit out.
static T shift_left_T(T x, T y) {
    return (U)y < 8 * sizeof(T) ? (T)((U)x << y) : 0;
}

static T shift_right_T(T x, T y) {
    return (U)y < 8 * sizeof(T) ? x >> y : x > 0 || x == 0 ? 0 : (T)-1;
}

// The nearest multiple of step, with ties to the even one. A step of 0 is one too large to hold.
static T nearest_multiple_T(T x, ulong step) {
    if (step == 0) return 0;
    ulong size = abs(x), count = size / step, rest = size % step;
    count += rest > step - rest || (rest == step - rest && count % 2);
    return x > 0 ? count * step : 0 - count * step;
}
