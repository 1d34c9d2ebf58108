#include "search/strategy/model/maximize.h"

#include <math.h>

// Random points for each search, and how many combinations are drawn at most to find them.
static const size_t SAMPLES = 96;
static const size_t SAMPLE_DRAWS = 256;

// On a longer axis, neighbours have the adjacent values and a random choice of the others.
static const size_t LONGEST_LINE = 16;

static const size_t LEADERS_EXPANDED = 2;
static const size_t MUTANTS = 128;

typedef struct {
    Maximizer *maximizer;
    Map considered;
    Map expanded;
} Sweep;

// True the first time.
static bool mark(Map *marks, const Space *space, const Point *point) {
    if (map_get(marks, point, space_key_size(space)))
        return false;
    map_put(marks, point, space_key_size(space), marks);
    return true;
}

static bool is_new(Sweep *sweep, const Point *point) {
    const Strategy *strategy = sweep->maximizer->strategy;
    return mark(&sweep->considered, strategy->space, point) && !strategy_has_taken(strategy, point);
}

static void rate(Maximizer *maximizer, const Point *point) {
    bool full = maximizer->shortlist_count == SHORTLIST_SIZE;
    double cutoff = full ? maximizer->shortlist[SHORTLIST_SIZE - 1].value : -INFINITY;
    double value = acquisition_value(maximizer->acquisition, point, cutoff);
    if (!(value > cutoff))
        return;
    size_t place = full ? SHORTLIST_SIZE - 1 : maximizer->shortlist_count++;
    for (; place > 0 && maximizer->shortlist[place - 1].value < value; place--)
        maximizer->shortlist[place] = maximizer->shortlist[place - 1];
    maximizer->shortlist[place] = (ScoredPoint){*point, value};
}

static void consider(Sweep *sweep, const Point *point) {
    if (is_new(sweep, point) && strategy_allows(sweep->maximizer->strategy, point))
        rate(sweep->maximizer, point);
}

static void reconsider_shortlist(Sweep *sweep) {
    Maximizer old = *sweep->maximizer;
    sweep->maximizer->shortlist_count = 0;
    for (size_t i = 0; i < old.shortlist_count; i++)
        consider(sweep, &old.shortlist[i].point);
}

static void consider_sample(Sweep *sweep) {
    Maximizer *maximizer = sweep->maximizer;
    if (enumerate_ended(&maximizer->sampler))
        maximizer->sampler = enumerate_shuffled(maximizer->strategy->space,
                                                random_next(&maximizer->strategy->random));
    size_t found = 0;
    for (size_t i = 0; i < SAMPLE_DRAWS && found < SAMPLES; i++) {
        Point point;
        if (enumerate_step(&maximizer->sampler, &point) && is_new(sweep, &point)) {
            rate(maximizer, &point);
            found++;
        }
    }
}

// The points that differ from `centre` on one axis.
static void consider_neighbours(Sweep *sweep, Point centre) {
    Strategy *strategy = sweep->maximizer->strategy;
    for (size_t axis = 0; axis < strategy->space->axis_count; axis++) {
        size_t count = strategy->space->axes[axis].count;
        Point point = centre;
        for (size_t i = 0; i < count && i < LONGEST_LINE; i++) {
            size_t index = i;
            if (count > LONGEST_LINE && i < 5)
                index = (centre.index[axis] + count + i - 2) % count;
            else if (count > LONGEST_LINE)
                index = random_below(&strategy->random, count);
            point.index[axis] = (uint16_t)index;
            consider(sweep, &point);
        }
    }
}

// Favours the faster ones.
static const Point *random_leader(Random *random, const Surrogate *surrogate) {
    size_t among = 1 + random_below(random, surrogate->leader_count);
    return &surrogate->leaders[random_below(random, among)]->point;
}

// Changes a few axes at once, which gets past constraints that tie them together. Half of the new
// values come from `donor`.
static Point mutate(Strategy *strategy, Point point, const Point *donor) {
    Random *random = &strategy->random;
    for (size_t changes = 2 + random_below(random, 3); changes > 0; changes--) {
        size_t axis = random_below(random, strategy->space->axis_count);
        if (random_below(random, 2) == 0 && donor->index[axis] != point.index[axis])
            point.index[axis] = donor->index[axis];
        else
            point.index[axis] = (uint16_t)random_below(random, strategy->space->axes[axis].count);
    }
    return point;
}

static void consider_mutants(Sweep *sweep, const Surrogate *surrogate, size_t count) {
    Strategy *strategy = sweep->maximizer->strategy;
    if (surrogate->leader_count == 0 || strategy->space->axis_count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const Point *parent = random_leader(&strategy->random, surrogate);
        Point mutant = mutate(strategy, *parent, random_leader(&strategy->random, surrogate));
        consider(sweep, &mutant);
    }
}

static void consider_guides(Sweep *sweep, const Surrogate *own) {
    for (size_t i = 0; i < own->guide_count; i++) {
        const Surrogate *guide = own->guides[i];
        for (size_t j = 0; j < guide->leader_count; j++)
            consider(sweep, &guide->leaders[j]->point);
        consider_mutants(sweep, guide, MUTANTS / 4 / own->guide_count);
    }
}

// Looks around the best point that has not had its turn.
static void expand_shortlist(Sweep *sweep) {
    const Maximizer *maximizer = sweep->maximizer;
    for (size_t i = 0; i < maximizer->shortlist_count; i++) {
        if (mark(&sweep->expanded, maximizer->strategy->space, &maximizer->shortlist[i].point)) {
            consider_neighbours(sweep, maximizer->shortlist[i].point);
            return;
        }
    }
}

void maximize_acquisition(Maximizer *maximizer, size_t rounds) {
    Arena scratch = {0};
    Sweep sweep = {maximizer, {.arena = &scratch}, {.arena = &scratch}};
    const Surrogate *own = &maximizer->acquisition->own;
    reconsider_shortlist(&sweep);
    for (size_t i = 0; i < own->leader_count && i < LEADERS_EXPANDED; i++)
        consider_neighbours(&sweep, own->leaders[i]->point);
    consider_guides(&sweep, own);
    consider_mutants(&sweep, own, MUTANTS);
    if (!maximizer->strategy->space->centred) // where a random point has several ruinous values
        consider_sample(&sweep);
    for (size_t round = 0; round < rounds; round++)
        expand_shortlist(&sweep);
    arena_free(&scratch);
}
