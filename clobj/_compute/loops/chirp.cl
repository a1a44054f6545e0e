// Bluestein's chirp, exp(-pi i t^2 / n) for t < n. `wrapped` gets it for negative t too, from its
// end backwards, with zeros between. Each work-item makes `run` elements.
kernel void chirp(global T *plain, global T *wrapped, long n, long size, long run, R step) {
    const long first = ((long)get_group_id(0) * get_local_size(0) + get_local_id(0)) * run;
    for (long i = first; i < min(first + run, size); i++) {
        const long t = min(i, size - i);
        T value = 0;
        if (t < n) {
            // In two parts, since the square may not fit in 64 bits.
            const long high = t * (t >> 20) % (2 * n) << 20;
            value = root_of_unity((high + t * (t & 0xFFFFF)) % (2 * n), 2 * n, step);
        }
        wrapped[i] = value;
        if (i < n) plain[i] = value;
    }
}
