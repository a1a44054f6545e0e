// Binary searches, and what is built on them.

// How many of the `length` rising `bounds` are at most `value`.
static long count_up_to_T(T value, global const T *bounds, long length) {
    long low = 0, high = length;
    while (low < high) {
        const long middle = low + ((high - low) >> 1);
        if (bounds[middle] <= value) low = middle + 1;
        else high = middle;
    }
    return low;
}

// NumPy's order for sorting, in which NaN is last.
static bool sorts_before_T(T a, T b) {
    return (!(a >= b)) & (!isnan((float)a));
}

// By which parts are NaN, then by the real part, and then by the imaginary one.
static bool complex_sorts_before_T(T a, T b) {
    const int a_nans = 2 * isnan(a.x) + isnan(a.y), b_nans = 2 * isnan(b.x) + isnan(b.y);
    return a_nans != b_nans ? a_nans < b_nans : a.x < b.x || (!(b.x < a.x) && a.y < b.y);
}

// Where `value` belongs among `length` that are sorted: before any that equal it, or after them.
// The number of turns does not depend on the value, so that neighbours keep in step.
static long place_of_T(T value, global const T *sorted, long length, bool is_after) {
    long low = 0;
    for (; length; length >>= 1) {
        const T found = sorted[low + (length >> 1)];
        const bool is_beyond = sorts_before_T(is_after ? value : found, is_after ? found : value) != is_after;
        low += ((length + 1) >> 1) & -(long)is_beyond;
    }
    return low;
}

static long complex_place_of_T(T value, global const T *sorted, long length, bool is_after) {
    long low = 0;
    for (; length; length >>= 1) {
        const T found = sorted[low + (length >> 1)];
        const bool is_beyond = complex_sorts_before_T(is_after ? value : found, is_after ? found : value) != is_after;
        low += ((length + 1) >> 1) & -(long)is_beyond;
    }
    return low;
}

// The bin between `count` rising edges that `value` is in, or -1. The last bin has both its edges.
static long bin_of_T(T value, global const T *edges, long count) {
    if (count < 2 || !(value >= edges[0] && value <= edges[count - 1])) return -1;
    // Most bins are of one width, so that a guess spares the search.
    const float part = ((float)value - (float)edges[0]) / ((float)edges[count - 1] - (float)edges[0]);
    const long guess = min((long)(fmin(fmax(part, 0.0f), 1.0f) * (count - 1)), count - 2);
    if (edges[guess] <= value && value < edges[guess + 1]) return guess;
    return place_of_T(value, edges + 1, count - 2, true);
}

// The height at `x` of the lines through `count` points, in NumPy's order of operations.
static T interpolate_T(T x, global const T *xs, global const T *ys, long count, T left, T right) {
    if (isnan(x)) return count > 1 ? x : ys[0];
    if (x < xs[0]) return left;
    if (x > xs[count - 1]) return right;
    const long i = place_of_T(x, xs + 1, count - 1, true);
    if (i == count - 1 || xs[i] == x) return ys[i];
    const T slope = (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i]);
    T y = slope * (x - xs[i]) + ys[i];
    if (isnan(y)) y = slope * (x - xs[i + 1]) + ys[i + 1];  // one end may be infinite
    return isnan(y) && ys[i] == ys[i + 1] ? ys[i] : y;
}
