// A k-d tree in an array: the middle of each range is its root, and knows the range's bounding box.
#include "controls/drift/kd_tree.h"

#include <math.h>
#include <stdlib.h>

// Choices are spaced further apart than any two shapes of one form can be.
static const double SAME_FORM = 1e3;
static const double CHOICE_SPACING = 1e4;
static const double ROUNDING = 1e-9; // of a sum of logarithms

typedef struct {
    size_t index;
    double key; // what it was last sorted by
    double at[MAX_FIELDS];
} Site;

typedef struct {
    double least[MAX_FIELDS];
    double most[MAX_FIELDS];
} Extents;

struct KdTree {
    const Operation *op;
    Site *sites;
    Extents *boxes;
    size_t count;
};

typedef struct {
    size_t first;
    size_t end;
} Range;

static size_t middle(Range range) {
    return range.first + (range.end - range.first) / 2;
}

static Site site_of(const Operation *op, const Shape *shape, size_t index) {
    Site site = {index};
    for (size_t i = 0; i < op->field_count; i++) {
        double value = (double)shape->field[i];
        if (op->fields[i].kind == FIELD_SIZE)
            site.at[i] = op->fields[i].choices ? value * CHOICE_SPACING : log(value);
    }
    return site;
}

static int by_key(const void *a, const void *b) {
    double left = ((const Site *)a)->key;
    double right = ((const Site *)b)->key;
    return (left > right) - (left < right);
}

static void build(KdTree *tree, Range range) {
    if (range.first == range.end)
        return;
    Extents *box = &tree->boxes[middle(range)];
    size_t widest = 0;
    for (size_t axis = 0; axis < tree->op->field_count; axis++) {
        box->least[axis] = INFINITY;
        box->most[axis] = -INFINITY;
        for (size_t i = range.first; i < range.end; i++) {
            box->least[axis] = fmin(box->least[axis], tree->sites[i].at[axis]);
            box->most[axis] = fmax(box->most[axis], tree->sites[i].at[axis]);
        }
        if (box->most[axis] - box->least[axis] > box->most[widest] - box->least[widest])
            widest = axis;
    }
    for (size_t i = range.first; i < range.end; i++)
        tree->sites[i].key = tree->sites[i].at[widest];
    qsort(tree->sites + range.first, range.end - range.first, sizeof(Site), by_key);
    build(tree, (Range){range.first, middle(range)});
    build(tree, (Range){middle(range) + 1, range.end});
}

KdTree *kd_tree_create(Arena *arena, const Workload *workload, const bool *wanted) {
    size_t count = workload->shapes.count;
    KdTree *tree = NEW(arena, KdTree);
    *tree = (KdTree){workload->op, NEW_ARRAY(arena, Site, count), NEW_ARRAY(arena, Extents, count)};
    for (size_t i = 0; i < count; i++) {
        if (!wanted || wanted[i])
            tree->sites[tree->count++] = site_of(tree->op, &workload->shapes.items[i].shape, i);
    }
    build(tree, (Range){0, tree->count});
    return tree;
}

typedef struct {
    const KdTree *tree;
    Site from;
    KdTreeVisit *visit;
    void *context;
    double reach;
} Walk;

static double distance_to_box(const Walk *walk, const double *least, const double *most) {
    double distance = 0;
    for (size_t i = 0; i < walk->tree->op->field_count; i++) {
        double at = walk->from.at[i];
        if (at < least[i])
            distance += least[i] - at;
        else if (at > most[i])
            distance += at - most[i];
    }
    return distance;
}

static double distance_to_range(const Walk *walk, Range range) {
    if (range.first == range.end)
        return INFINITY;
    const Extents *box = &walk->tree->boxes[middle(range)];
    return distance_to_box(walk, box->least, box->most);
}

static void descend(Walk *walk, Range range) {
    const Site *root = &walk->tree->sites[middle(range)];
    double distance = distance_to_box(walk, root->at, root->at);
    if (distance <= walk->reach)
        walk->reach = fmin(SAME_FORM, walk->visit(walk->context, root->index, distance) + ROUNDING);
    Range halves[] = {{range.first, middle(range)}, {middle(range) + 1, range.end}};
    double distances[] = {distance_to_range(walk, halves[0]), distance_to_range(walk, halves[1])};
    size_t nearer = distances[1] < distances[0];
    if (distances[nearer] <= walk->reach)
        descend(walk, halves[nearer]);
    if (distances[1 - nearer] <= walk->reach)
        descend(walk, halves[1 - nearer]);
}

void kd_tree_visit(const KdTree *tree, const Shape *shape, KdTreeVisit *visit, void *context) {
    Walk walk = {tree, site_of(tree->op, shape, 0), visit, context, SAME_FORM};
    if (tree->count > 0)
        descend(&walk, (Range){0, tree->count});
}

static double keep_nearest(void *context, size_t index, double distance) {
    Nearest *nearest = context;
    const double *furthest = &nearest->distances[MOST_NEAREST - 1];
    if (nearest->count == MOST_NEAREST && distance >= *furthest)
        return *furthest;
    nearest->count += nearest->count < MOST_NEAREST;
    size_t place = nearest->count - 1;
    for (; place > 0 && nearest->distances[place - 1] > distance; place--) {
        nearest->items[place] = nearest->items[place - 1];
        nearest->distances[place] = nearest->distances[place - 1];
    }
    nearest->items[place] = index;
    nearest->distances[place] = distance;
    return nearest->count == MOST_NEAREST ? *furthest : INFINITY;
}

Nearest kd_tree_nearest(const KdTree *tree, const Shape *shape) {
    Nearest nearest = {0};
    kd_tree_visit(tree, shape, keep_nearest, &nearest);
    return nearest;
}

Nearest kd_tree_nearest_in_order(const KdTree *tree, const Shape *shape) {
    Nearest nearest = kd_tree_nearest(tree, shape);
    Nearest ordered = {.count = nearest.count};
    for (size_t i = 0; i < nearest.count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < nearest.count; j++)
            place += nearest.items[j] < nearest.items[i];
        ordered.items[place] = nearest.items[i];
        ordered.distances[place] = nearest.distances[i];
    }
    return ordered;
}
