// Running totals, along each row, of the first output of compute().
//
// The host defines Total, with identity() and combine(), which need not commute. A long row is cut
// into parts. A first launch finds each part's total, the host has those scanned, and a second
// launch starts each part from the total before it. So no work-group waits for another.

typedef struct {
    Position origin;
    Walk rows, along;
    Index width;  // the rows of one work-item, where that is how they are shared out
    Index blocks;  // the work-items, or work-groups, of one part
    Index part_length;
} Plan;

// Of the parts, as an array of shape (parts, rows). The first launch only fills it.
#define TOTALS_PARAMETERS global Total *totals, int is_first_launch
