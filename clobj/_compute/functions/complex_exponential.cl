// Complex roots, exponentials, logarithms and powers, with C99's special values and branch cuts.
// T is float2 or double2, and R the type of its parts. On a cut, a zero's sign picks the side.

// The larger part of the root comes from a sum that cannot cancel, and the other from a quotient.
static T sqrt_T(T x) {
    if (isinf(x.y)) return (T)(INFINITY, x.y);
    if (x.x == 0 && x.y == 0) return (T)(0, x.y);
    R larger = larger_part_T(x);
    R scale = larger > 0x1p60f ? 0x1p-30f : larger < 0x1p-60f ? 0x1p30f : 1;
    T scaled = x * (scale * scale);
    R major = sqrt((fabs(scaled.x) + hypot(scaled.x, scaled.y)) / 2) / scale;
    R minor = fabs(x.y) / (2 * major);
    return x.x >= 0 ? (T)(major, copysign(minor, x.y)) : (T)(minor, copysign(major, x.y));
}

// The point of the unit circle at the angle of x's imaginary part.
static T on_circle_T(T x) {
    return (T)(cos(x.y), sin(x.y));
}

// x * factor * exp(power), which may be finite where exp(power) is not. factor is 1 or 1/2.
static T times_exp_T(T x, R factor, R power) {
    const R most = sizeof(R) == 8 ? 709 : 88;  // whose exp is finite
    for (int turn = 0; turn < 2 && power > most; turn++) {
        x *= factor * exp(most);
        factor = 1;
        power -= most;
    }
    return x * (factor * exp(power));
}

static T exp_T(T x) {
    if (x.y == 0) return (T)(exp(x.x), x.y);
    if (isinf(x.x) && !isfinite(x.y))
        return x.x > 0 ? (T)(x.x, NAN) : (T)(0, copysign((R)0, x.y));
    return times_exp_T(on_circle_T(x), 1, x.x);
}

// The whole part of the power goes straight into the result's exponent.
static T exp2_T(T x) {
    if (x.y == 0) return (T)(exp2(x.x), x.y);
    if (!isfinite(x.x)) return exp_T(x * M_LN2_R);
    R whole = clamp(rint(x.x), (R)-4000, (R)4000);
    T rest = on_circle_T(x * M_LN2_R) * exp2(clamp(x.x - whole, (R)-1, (R)1));
    return (T)(ldexp(rest.x, (int)whole), ldexp(rest.y, (int)whole));
}

// Near 0, exp(a) cos(b) - 1 is expm1(a) cos(b) - 2 sin(b / 2)^2.
static T expm1_T(T x) {
    if (x.y == 0) return (T)(x.x == 0 ? 0 : expm1(x.x), x.y);
    T whole = exp_T(x);
    if (!(fabs(x.x) < 1)) return (T)(whole.x - 1, whole.y);
    R sine = sin(x.y / 2);
    return (T)(expm1(x.x) * cos(x.y) - 2 * sine * sine, whole.y);
}

// The sum of x's two parts, and what rounding took from it.
static T exact_sum_T(T x) {
    R sum = x.x + x.y, second = sum - x.x;
    return (T)(sum, (x.x - (sum - second)) + (x.y - second));
}

// abs(x)^2 + term, with every rounding error carried along, since it is for terms that cancel.
static R squares_plus_T(T x, R term) {
    T squares = x * x, lost = exact_sum_T(fma(x, x, -squares));
    T first = exact_sum_T((T)(squares.x, term)), second = exact_sum_T((T)(first.x, squares.y));
    T dropped = exact_sum_T((T)(first.y, second.y)), errors = exact_sum_T((T)(lost.x, dropped.x));
    return (second.x + errors.x) + (errors.y + lost.y + dropped.y);
}

// Whether log(abs(x)) may be so near 0 that the rounding of abs(x) would spoil it.
static bool is_near_circle_T(T x) {
    R larger = larger_part_T(x);
    return larger > 0.5f && larger < 2;
}

static R log_magnitude_T(T x) {
    if (is_near_circle_T(x)) return log1p(squares_plus_T(x, -1)) / 2;
    R larger = larger_part_T(x);
    R shift = larger > R_MAX / 2 ? -60 : larger < R_MIN ? 60 : 0;
    x *= shift < 0 ? 0x1p-60f : shift > 0 ? 0x1p60f : 1;
    return log(hypot(x.x, x.y)) - shift * M_LN2_R;
}

static T log_T(T x) {
    return (T)(log_magnitude_T(x), atan2(x.y, x.x));
}

static T log2_T(T x) {
    return log_T(x) * M_LOG2E_R;
}

static T log10_T(T x) {
    return log_T(x) * M_LOG10E_R;
}

// abs(1 + x)^2 - 1 is abs(x)^2 + 2 a, which needs no rounded 1 + a.
static T log1p_T(T x) {
    T sum = (T)(1 + x.x, x.y);
    R real = is_near_circle_T(sum) ? log1p(squares_plus_T(x, 2 * x.x)) / 2 : log_magnitude_T(sum);
    return (T)(real, atan2(sum.y, sum.x));
}

// As in NumPy, a small whole power is a product, so that 1j ** 2 is exactly -1.
static T pow_T(T x, T y) {
    if (y.x == 0 && y.y == 0) return (T)(1, 0);
    if (x.x == 0 && x.y == 0) return y.x > 0 ? (T)(0, 0) : (T)(NAN, NAN);
    if (y.y != 0 || !(fabs(y.x) < 100) || y.x != rint(y.x)) return exp_T(multiply_T(y, log_T(x)));
    int count = (int)fabs(y.x);
    for (; count % 2 == 0; count /= 2) x = multiply_T(x, x);
    T product = x;
    while (count /= 2) {
        x = multiply_T(x, x);
        if (count % 2) product = multiply_T(product, x);
    }
    return y.x < 0 ? divide_T((T)(1, 0), product) : product;
}
