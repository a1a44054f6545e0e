// Complex trigonometric and hyperbolic functions, with C99's special values and branch cuts.
// T is float2 or double2, and R the type of its parts. x is a + bi.
//
// An odd function is its hyperbolic kin with the parts of both x and the result swapped.

// Beyond 20, sinh(a) and cosh(a) both round to exp(a) / 2.
static T sinh_T(T x) {
    if (x.y == 0) return (T)(sinh(x.x), x.y);
    if (!isfinite(x.y) && (x.x == 0 || isinf(x.x))) return (T)(x.x, NAN);
    T turn = on_circle_T(x);
    if (fabs(x.x) > 20) return times_exp_T(turn * (T)(sign(x.x), 1), 0.5f, fabs(x.x));
    return turn * (T)(sinh(x.x), cosh(x.x));
}

static T cosh_T(T x) {
    if (x.y == 0) return (T)(cosh(x.x), x.y * copysign((R)1, x.x));
    if (!isfinite(x.y) && x.x == 0) return (T)(NAN, 0);
    if (!isfinite(x.y) && isinf(x.x)) return (T)(INFINITY, NAN);
    T turn = on_circle_T(x);
    if (fabs(x.x) > 20) return times_exp_T(turn * (T)(1, sign(x.x)), 0.5f, fabs(x.x));
    return turn * (T)(cosh(x.x), sinh(x.x));
}

// (sinh(a) cosh(a) + i sin(b) cos(b)) / (sinh(a)^2 + cos(b)^2), in which nothing cancels.
static T tanh_T(T x) {
    if (isinf(x.x)) return (T)(sign(x.x), copysign((R)0, x.y));
    if (x.y == 0) return (T)(tanh(x.x), x.y);
    if (!isfinite(x.y)) return (T)(x.x == 0 ? x.x : NAN, NAN);
    T turn = on_circle_T(x);
    if (fabs(x.x) > 20) return (T)(sign(x.x), 4 * turn.x * turn.y * exp(-2 * fabs(x.x)));
    R sine = sinh(x.x);
    return (T)(sine * cosh(x.x), turn.x * turn.y) / (sine * sine + turn.x * turn.x);
}

static T sin_T(T x) {
    return sinh_T(x.yx).yx;
}

static T cos_T(T x) {
    return cosh_T((T)(-x.y, x.x));
}

static T tan_T(T x) {
    return tanh_T(x.yx).yx;
}

// Whether 1 is nothing beside x, so that the inverse functions have their forms at infinity.
static bool is_huge_T(T x) {
    return larger_part_T(x) > 1 / R_EPSILON;
}

// These two go through the roots of 1 - x and 1 + x, as Kahan showed. The roots have the right
// cuts, and the sums of their products cannot cancel.
static T asin_T(T x) {
    if (is_huge_T(x))
        return (T)(atan2(x.x, fabs(x.y)), copysign(log_magnitude_T(x) + M_LN2_R, x.y));
    T below = sqrt_T((T)(1 - x.x, -x.y)), above = sqrt_T((T)(1 + x.x, x.y));
    R real = x.x == 0 ? x.x : atan2(x.x, below.x * above.x - below.y * above.y);
    return (T)(real, copysign(asinh(below.x * above.y - below.y * above.x), x.y));
}

static T acos_T(T x) {
    if (is_huge_T(x))
        return (T)(atan2(fabs(x.y), x.x), copysign(log_magnitude_T(x) + M_LN2_R, -x.y));
    T below = sqrt_T((T)(1 - x.x, -x.y)), above = sqrt_T((T)(1 + x.x, x.y));
    R real = x.x == 0 ? M_PI_2_R : 2 * atan2(below.x, above.x);
    return (T)(real, copysign(asinh(below.x * above.y - below.y * above.x), -x.y));
}

static T asinh_T(T x) {
    return asin_T(x.yx).yx;
}

static T acosh_T(T x) {
    T angle = acos_T(x);
    return (T)(fabs(angle.y), copysign(angle.x, x.y));
}

// (log(1 + x) - log(1 - x)) / 2, worked out in the first quadrant.
static T atanh_T(T x) {
    R a = fabs(x.x), b = fabs(x.y);
    if (has_infinity_T(x)) return copysign((T)(0, isnan(b) ? b : M_PI_2_R), x);
    if (has_nan_T(x)) return (T)(a == 0 ? x.x : NAN, NAN);
    if (is_huge_T(x)) {  // the real part is that of 1 / x
        R radius = hypot(a / 2, b / 2);
        return copysign((T)(a / 4 / radius / radius, M_PI_2_R), x);
    }
    R real = a == 1 && b < R_EPSILON ? (M_LN2_R - log(b)) / 2  // where b * b may underflow
                                     : log1p(4 * a / ((1 - a) * (1 - a) + b * b)) / 4;
    R angle = b == 0 && a <= 1 ? 0 : atan2(2 * b, -squares_plus_T(x, -1)) / 2;
    return copysign((T)(real, angle), x);
}

static T atan_T(T x) {
    return atanh_T(x.yx).yx;
}
