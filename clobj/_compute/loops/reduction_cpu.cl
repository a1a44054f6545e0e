// The reduction for CPUs, after reduction.cl.
//
// The host defines Totals, which has an array of WIDEST for each field of a Total. EACH_TOTAL is a
// loop over lanes that suits combine().

#define GET_FIELD(k, how, dtype, array) total.of##k = totals->of##k[at];
#define SET_FIELD(k, how, dtype, array) totals->of##k[at] = total.of##k;

INLINE Total total_at(const Totals *totals, int at) {
    Total total;
    OUTPUTS(GET_FIELD)
    return total;
}

INLINE void set_total(Totals *totals, int at, Total total) { OUTPUTS(SET_FIELD) }

INLINE void add_total(Totals *totals, int at, Total total) {
    set_total(totals, at, combine(total_at(totals, at), total));
}

CPU_KERNEL void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index part = (Index)get_group_id(0) / plan.blocks.value;
    const Index start = part * plan.part_length;
    const Index end = min(start + plan.part_length, plan.reduced.size);
    const Index left = (Index)get_group_id(0) % plan.blocks.value * plan.width;
    const Index right = min(left + plan.width, plan.kept.size);
    const long stored = (long)part * plan.kept.size;
    Values values;
    Totals totals;
    if (plan.by_rows) {
        // The lanes are reduced elements. Each has a total, and those are then combined in a tree.
        for (Index element = left; element < right; element++) {
            const Position origin = locate(&plan.kept, plan.origin, element);
            int used = max(lanes_in(start, end), 1);
            EACH_TOTAL(used) set_total(&totals, lane, identity());
            for (Index first = start; first < end; first += LANES) {
                const int count = lanes_in(first, end);
                fill_lanes(&values, &plan.reduced, origin, first, count, ARGUMENTS);
                EACH_TOTAL(count) add_total(&totals, lane, total_in(&values, lane));
            }
            while (used > 1) {
                const int pairs = used / 2;
                used -= pairs;
                EACH_TOTAL(pairs) add_total(&totals, lane, total_at(&totals, used + lane));
            }
            store_total(total_at(&totals, 0), stored + element, ARGUMENTS);
        }
    } else {
        // The lanes are kept elements, and each reduced element adds a strip of them.
        const int width = right - left;
        EACH_TOTAL(width) set_total(&totals, lane, identity());
        for (Index i = start; i < end; i++) {
            const Position origin = locate(&plan.reduced, plan.origin, i);
            for (int done = 0; done < width; done += LANES) {
                const int count = lanes_in(done, width);
                fill_lanes(&values, &plan.kept, origin, left + done, count, ARGUMENTS);
                EACH_TOTAL(count) add_total(&totals, done + lane, total_in(&values, lane));
            }
        }
        AS_VECTORS(width) store_total(total_at(&totals, lane), stored + left + lane, ARGUMENTS);
    }
}
