// Conversions that C lacks. A float16 is computed as a float, and rounded after each operation.

static float to_half_T(T x) {
    ushort bits;
    vstore_half_rte(x, 0, (private half *)&bits);
    return vload_half(0, (private half *)&bits);
}
