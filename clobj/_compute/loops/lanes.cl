// How an element is loaded and stored. Values holds LANES elements of each operand.
//
// The host lists the operands in INPUTS and OUTPUTS: each one's number, the way in which it is
// stored, its dtype and its array.

#define load_plain(array, at) array[at]
#if FOR_CPU
#define load_bool(array, at) (array[at] != 0)
#else  // 1 for any byte but 0; a comparison would make each lane's load wait for the one before
#define load_bool(array, at) ((array[at] + 255) >> 8)
#endif
#define load_half(array, at) vload_half(0, array + (at))
#define load_index(array, at) (at)  // an operand that has no memory: its offset is its value
#define store_plain(array, at, value) array[at] = value
#define store_bool store_plain
#define store_half(array, at, value) vstore_half_rte(value, 0, array + (at))
