// A binary search, which finds the element that each place in a repeat's result comes from.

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
