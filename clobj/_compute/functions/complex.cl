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
