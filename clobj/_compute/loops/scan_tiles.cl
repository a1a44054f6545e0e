// The scan of long rows for GPUs, after scan.cl.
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
// The two agree, but the first has a constant offset.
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

kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    local Subtotal tile[PADDED(LANES * ITEMS)], sums[2][ITEMS];
    const Plan plan = GIVEN_PLAN;
    const uint item = get_local_id(0);
    const Index part = (Index)get_group_id(0) / plan.blocks, row = (Index)get_group_id(0) % plan.blocks;
    const Index first = part * plan.part_length + (Index)item, end = plan.along.size;
    const Position origin = locate(&plan.rows, plan.origin, row);
    const long own = (long)part * plan.rows.size + row;
    const Total before = part && !is_first_launch ? totals[own - plan.rows.size] : identity();

    Values values;
    load_lanes(&values, &plan.along, origin, first, ITEMS, end, ARGUMENTS);
    compute(&values, ARGUMENTS);
    EACH_LANE OF_LANE(lane) = first + lane * ITEMS < end ? values.SCANNED[lane] : identity();
#if PACKS
    uint chosen = 0;  // a bit for each lane
    EACH_LANE chosen |= (uint)(first + lane * ITEMS < end && values.SCANNED[lane]) << lane;
    // Of the load above, the compiler keeps only the mask's, so the first launch reads no more.
    Values packed;
    if (!is_first_launch) {
        load_lanes(&packed, &plan.along, origin, first, ITEMS, end, ARGUMENTS);
        compute(&packed, ARGUMENTS);
    }
#endif

    const Subtotal total = scan_tile(tile, sums);
    if (is_first_launch) {
        if (item == ITEMS - 1) totals[own] = total;
        return;
    }
#if PACKS
    PACKED_ARRAY += before;
    EACH_LANE {
        const int count = OF_LANE(lane);
        if (chosen >> lane & 1) PACKED_ARRAY[count - 1] = packed.PACKED[lane];
    }
#else
    EACH_LANE values.SCANNED[lane] = combine(before, OF_LANE(lane));
    store_lanes(&values, &plan.along, origin, first, ITEMS, end, ARGUMENTS);
#endif
}
