// Applies compute() to every element, on a CPU.

// The walk is seen as rows of `pitch` elements, and a work-item takes a tile of those. Usually that
// is one long run. A squarer one keeps an operand that lies across the rows in the cache.
typedef struct {
    Position origin;
    Walk walk;
    Index pitch, height, width;
} Plan;

CPU_KERNEL void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index across = (plan.pitch - 1) / plan.width + 1;
    const Index top = (Index)get_group_id(0) / across * plan.height;
    const Index left = (Index)get_group_id(0) % across * plan.width;
    const Index bottom = min(top + plan.height, plan.walk.size / plan.pitch);
    const Index right = min(left + plan.width, plan.pitch);
    Values values;
    for (Index row = top; row < bottom; row++) {
        const Index end = row * plan.pitch + right;
        for (Index first = row * plan.pitch + left; first < end; first += LANES) {
            const int count = lanes_in(first, end);
            fill_lanes(&values, &plan.walk, plan.origin, first, count, ARGUMENTS);
            store_lanes(&values, &plan.walk, plan.origin, first, count, ARGUMENTS);
        }
    }
}
