// Complex arithmetic. T is float2 or double2, and R the type of its parts.

static T multiply_T(T x, T y) {
    return (T)(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

// Smith's way, which does not overflow in the square of y.
static T divide_T(T x, T y) {
    if (y.x == 0 && y.y == 0) return x / fabs(y.x);
    if (fabs(y.x) >= fabs(y.y)) {
        R ratio = y.y / y.x, scale = 1 / (y.x + y.y * ratio);
        return (T)(x.x + x.y * ratio, x.y - x.x * ratio) * scale;
    }
    R ratio = y.x / y.y, scale = 1 / (y.y + y.x * ratio);
    return (T)(x.x * ratio + x.y, x.y * ratio - x.x) * scale;
}

static bool has_nan_T(T x) {
    return isnan(x.x) || isnan(x.y);
}

// NumPy orders by the real part, and then by the imaginary one.
static bool is_less_T(T x, T y) {
    return !has_nan_T(x) && !has_nan_T(y) && (x.x < y.x || (x.x == y.x && x.y < y.y));
}

static bool has_infinity_T(T x) {
    return isinf(x.x) || isinf(x.y);
}

// The larger magnitude of its two parts, passing over a NaN.
static R larger_part_T(T x) {
    return fmax(fabs(x.x), fabs(x.y));
}

// x / abs(x). It is scaled first, since abs(x) may overflow or have few digits.
static T sign_T(T x) {
    if (has_nan_T(x) || (isinf(x.x) && isinf(x.y))) return (T)(NAN, NAN);
    if (has_infinity_T(x)) return isinf(x.x) ? (T)(sign(x.x), 0) : (T)(0, sign(x.y));
    R larger = larger_part_T(x);
    if (larger == 0) return (T)(0, 0);
    x *= larger > 0x1p60f ? 0x1p-60f : larger < 0x1p-60f ? 0x1p60f : 1;
    return x / hypot(x.x, x.y);
}
