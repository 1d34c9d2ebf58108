#include "objectives/bands.h"

#include "base/map.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <stdlib.h>

// Each grid has the tops of the coarser ones.
typedef enum {
    LEVEL_FINEST,
    LEVEL_HALVES, // of a doubling
    LEVEL_TWOS,   // powers of 2
    LEVEL_FOURS,
    LEVEL_SIXTEENS,
} Level;

// The largest size of each cell, and the coarsest grid that has it. The steps are geometric, on
// multiples of 8. They are finest from 128 to 2048, where a call is one to a few waves of tiles.
static const struct {
    int64_t size;
    Level level;
} TOPS[] = {
    {1, LEVEL_SIXTEENS},    {4, LEVEL_FOURS},
    {8, LEVEL_TWOS},        {16, LEVEL_SIXTEENS},
    {24, LEVEL_HALVES},     {32, LEVEL_TWOS},
    {48, LEVEL_HALVES},     {64, LEVEL_FOURS},
    {96, LEVEL_HALVES},     {128, LEVEL_TWOS},
    {152, LEVEL_FINEST},    {184, LEVEL_HALVES},
    {216, LEVEL_FINEST},    {256, LEVEL_SIXTEENS},
    {304, LEVEL_FINEST},    {368, LEVEL_HALVES},
    {432, LEVEL_FINEST},    {512, LEVEL_TWOS},
    {608, LEVEL_FINEST},    {728, LEVEL_HALVES},
    {864, LEVEL_FINEST},    {1024, LEVEL_FOURS},
    {1216, LEVEL_FINEST},   {1456, LEVEL_HALVES},
    {1728, LEVEL_FINEST},   {2048, LEVEL_TWOS},
    {2904, LEVEL_HALVES},   {4096, LEVEL_SIXTEENS},
    {5800, LEVEL_HALVES},   {8192, LEVEL_TWOS},
    {11592, LEVEL_HALVES},  {16384, LEVEL_FOURS},
    {23176, LEVEL_HALVES},  {32768, LEVEL_TWOS},
    {46344, LEVEL_HALVES},  {65536, LEVEL_SIXTEENS},
    {92688, LEVEL_HALVES},  {131072, LEVEL_TWOS},
    {185368, LEVEL_HALVES}, {262144, LEVEL_FOURS},
    {370728, LEVEL_HALVES}, {524288, LEVEL_TWOS},
    {741456, LEVEL_HALVES}, {RANGE_MAX_SIZE, LEVEL_SIXTEENS},
};

// A range, or the part of one that lies in one group.
typedef struct {
    Shape group;
    Box box;
    const Range *range;
} Piece;

typedef LIST(Piece) Pieces;

// The cells of one size that a group's pieces reach.
typedef struct {
    size_t field;
    Level level;
    int64_t tops[COUNT_OF(TOPS) + 1]; // the last may be a plain size past the limit of ranges
    size_t count;
} Axis;

typedef struct {
    const Operation *op;
    const Piece *pieces;
    size_t piece_count;
    Axis axes[MAX_VARYING];
    size_t axis_count;
} Grid;

// The bands of one grid so far.
typedef struct {
    Arena *arena;
    Map by_cell;
    LIST(WeightedShape *) bands;
} Cut;

Shape bands_group(const Operation *op, const Shape *shape) {
    Shape group = shape_family(op, shape);
    if (is_attention(op) && shape->field[ATTENTION_Q_LEN] == 1)
        group.field[ATTENTION_Q_LEN] = 1;
    return group;
}

static void add_piece(Arena *arena, const Operation *op, Piece piece, Pieces *pieces) {
    if (range_trim(op, piece.range, &piece.box))
        PUSH(arena, pieces, piece);
}

// Only attention's ranges that start at a q_len of 1 can lie in two groups.
static void add_pieces(Arena *arena, const Operation *op, const Range *range, Pieces *pieces) {
    Piece rest = {bands_group(op, &range->box.to), range->box, range};
    Piece first = {bands_group(op, &range->box.from), range->box, range};
    if (shape_compare(&first.group, &rest.group) != 0) {
        first.box.to.field[ATTENTION_Q_LEN] = 1;
        rest.box.from.field[ATTENTION_Q_LEN] = 2;
        add_piece(arena, op, first, pieces);
    }
    add_piece(arena, op, rest, pieces);
}

// A total order, so that weights are added up alike however the ranges were written.
static int by_group(const void *a, const void *b) {
    const Piece *left = a;
    const Piece *right = b;
    int order = shape_compare(&left->group, &right->group);
    if (order == 0)
        order = shape_compare(&left->range->box.from, &right->range->box.from);
    if (order == 0)
        order = shape_compare(&left->range->box.to, &right->range->box.to);
    if (order == 0)
        order = left->range->equal_lengths - right->range->equal_lengths;
    return order != 0 ? order : (int)left->range->distribution - (int)right->range->distribution;
}

// Whether a piece reaches the sizes above `below` up to `top`. One that starts at the top and goes
// on does not count, so that 128..32768 has no band for 128 alone. A size of 1 always has its own.
static bool needs_cell(const Grid *grid, size_t field, int64_t below, int64_t top) {
    for (size_t i = 0; i < grid->piece_count; i++) {
        int64_t from = grid->pieces[i].box.from.field[field];
        int64_t to = grid->pieces[i].box.to.field[field];
        bool only_starts = from == top && to > top && top > 1;
        if (from <= top && to > below && !only_starts)
            return true;
    }
    return false;
}

static Axis make_axis(const Grid *grid, size_t field, Level level) {
    Axis axis = {field, level};
    int64_t below = 0;
    for (size_t i = 0; i < COUNT_OF(TOPS); i++) {
        if (TOPS[i].level < level)
            continue;
        if (needs_cell(grid, field, below, TOPS[i].size))
            axis.tops[axis.count++] = TOPS[i].size;
        below = TOPS[i].size;
    }
    if (needs_cell(grid, field, below, INT64_MAX))
        axis.tops[axis.count++] = INT64_MAX;
    return axis;
}

// Takes the size with the most cells, or the last of several. False if all have reached `limit`.
static bool coarsen(Grid *grid, Level limit) {
    Axis *finest = NULL;
    for (Axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        if (axis->level < limit && (!finest || axis->count >= finest->count))
            finest = axis;
    }
    if (finest)
        *finest = make_axis(grid, finest->field, finest->level + 1);
    return finest != NULL;
}

static void add_part(const Grid *grid, const Range *range, const Box *part, size_t cell, Cut *cut) {
    WeightedShape *band = map_get(&cut->by_cell, &cell, sizeof cell);
    if (!band) {
        band = NEW(cut->arena, WeightedShape);
        *band = (WeightedShape){part->to, 0, range->file, range->line, part->from};
        map_put(&cut->by_cell, &cell, sizeof cell, band);
        PUSH(cut->arena, &cut->bands, band);
    }
    Box around = box_around(&(Box){band->from, band->shape}, part);
    band->from = around.from;
    band->shape = around.to;
    if (range->line < band->line)
        band->line = range->line;
    band->weight += range_weight_in(grid->op, range, part);
}

// Cuts a box along the axes from `depth` on. `cell` numbers its cells on those before.
static void cut_box(const Grid *grid, const Range *range, Box box, size_t depth, size_t cell,
                    Cut *cut) {
    if (depth == grid->axis_count) {
        if (range_trim(grid->op, range, &box))
            add_part(grid, range, &box, cell, cut);
        return;
    }
    const Axis *axis = &grid->axes[depth];
    int64_t *from = &box.from.field[axis->field];
    int64_t *to = &box.to.field[axis->field];
    int64_t end = *to;
    for (size_t i = 0; i < axis->count && *from <= end; i++) {
        if (axis->tops[i] < *from)
            continue;
        *to = axis->tops[i] < end ? axis->tops[i] : end;
        cut_box(grid, range, box, depth + 1, cell * axis->count + i, cut);
        *from = *to + 1;
    }
}

// Stops early once there are more than `most` bands.
static Cut cut_pieces(Arena *arena, const Grid *grid, size_t most) {
    Cut cut = {arena, {.arena = arena}};
    for (size_t i = 0; i < grid->piece_count && cut.bands.count <= most; i++)
        cut_box(grid, grid->pieces[i].range, grid->pieces[i].box, 0, 0, &cut);
    return cut;
}

static Cut cut_group(Arena *arena, const Operation *op, const Piece *pieces, size_t count) {
    Grid grid = {op, pieces, count};
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies)
            grid.axes[grid.axis_count++] = make_axis(&grid, i, LEVEL_FINEST);
    }
    do {
        Cut cut = cut_pieces(arena, &grid, BANDS_PER_GROUP);
        if (cut.bands.count <= BANDS_PER_GROUP)
            return cut;
    } while (coarsen(&grid, LEVEL_FOURS) || coarsen(&grid, LEVEL_SIXTEENS));
    return cut_pieces(arena, &grid, SIZE_MAX);
}

// An anchor may take each of its sizes from another range, and so be larger than any of them.
static bool append_band(Arena *arena, const Operation *op, WeightedShape band, Bands *bands,
                        Error *error) {
    if (bands->count == BANDS_MAX)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%d: shapes: the ranges make more than the limit of %d bands; keep those "
                    "that do most of the work",
                    band.file, band.line, BANDS_MAX);
    if (!op->validate(&band.shape, error)) {
        error_prefix(error, "%s:%d: %s: ", band.file, band.line, entry_describe(arena, op, &band));
        return false;
    }
    if (shape_compare(&band.from, &band.shape) == 0)
        band.from = (Shape){0};
    PUSH(arena, bands, band);
    return true;
}

static bool append_group(Arena *arena, const Operation *op, const Piece *pieces, size_t count,
                         Bands *bands, Error *error) {
    Arena scratch = {0};
    Cut cut = cut_group(&scratch, op, pieces, count);
    bool ok = true;
    for (size_t i = 0; ok && i < cut.bands.count; i++)
        ok = append_band(arena, op, *cut.bands.items[i], bands, error);
    arena_free(&scratch);
    return ok;
}

bool bands_cut(Arena *arena, const Operation *op, Range *const *ranges, size_t count, Bands *bands,
               Error *error) {
    Arena scratch = {0};
    Pieces pieces = {0};
    for (size_t i = 0; i < count; i++)
        add_pieces(&scratch, op, ranges[i], &pieces);
    if (pieces.count > 1)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, by_group);
    bool ok = true;
    for (size_t start = 0, end = 0; ok && start < pieces.count; start = end) {
        const Piece *first = &pieces.items[start];
        while (end < pieces.count && shape_compare(&pieces.items[end].group, &first->group) == 0)
            end++;
        ok = append_group(arena, op, first, end - start, bands, error);
    }
    arena_free(&scratch);
    return ok;
}
