// What a GPU's scan of long rows shares with its packing, after scan.cl.
//
// A work-group takes one part, as a tile with LANES elements for each work-item. They are loaded
// and stored a group's width apart, and exchanged through local memory so that each scans
// neighbours.

#if PACKS
typedef int Subtotal;  // which is enough to count within a tile
#else
typedef Total Subtotal;
#endif

// The gap keeps work-items that read LANES apart on different banks of local memory.
#define PADDED(i) ((i) + (i) / 32)
// One lane's element of `tile`, for the work-item `item`. The first form has a constant offset.
#if ITEMS % 32 == 0
#define OF_LANE(lane) tile[PADDED(item) + PADDED((lane) * ITEMS)]
#else
#define OF_LANE(lane) tile[PADDED(item + (lane) * ITEMS)]
#endif

// Replaces each element with its running total, and gives the last work-item the whole tile's.
INLINE Subtotal scan_tile(local Subtotal *tile, local Subtotal (*sums)[ITEMS]) {
    const uint item = get_local_id(0);
    local Subtotal *own = tile + PADDED(item * LANES);
    barrier(CLK_LOCAL_MEM_FENCE);
    Subtotal total = own[0];
    EACH_LANE if (lane) total = combine(total, own[lane]);

    int side = 0;  // each step reads one side and writes the other, and so needs one barrier
    sums[side][item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int gap = 1; gap < ITEMS; gap *= 2) {
        if (item >= gap) total = combine(sums[side][item - gap], total);
        sums[side ^= 1][item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    Subtotal running = item ? sums[side][item - 1] : identity();
    EACH_LANE own[lane] = running = combine(running, own[lane]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return total;
}
