// Part of element `k` of a convolution: the terms for `v` from `first` to before `end`.
// `a` has `length` elements, and nothing beyond them is multiplied.

static T convolve_T(long k, global const T *a, long length, global const T *v, long first, long end) {
    T sum = 0;
    for (long j = max(first, k - length + 1); j < min(end, k + 1); j++) sum += a[k - j] * v[j];
    return sum;
}

static T complex_convolve_T(long k, global const T *a, long length, global const T *v, long first, long end) {
    T sum = 0;
    for (long j = max(first, k - length + 1); j < min(end, k + 1); j++) sum += multiply_T(a[k - j], v[j]);
    return sum;
}
