#include "search/strategy/model/centred.h"

#include <math.h>

// A smaller gain may be the noise of a trial.
static const double CLEAR_GAIN = 1.003;

typedef struct {
    Point point;
    size_t since_gain; // observations after the last that was clearly better than all before it
} Lead;

// Whether it is the other point with some axes back at 0.
static bool is_plainer(const Point *point, const Point *other) {
    for (size_t i = 0; i < MAX_AXES; i++) {
        if (point->index[i] != 0 && point->index[i] != other->index[i])
            return false;
    }
    return true;
}

// Noise must not move the lead, so of points that are about as fast only a plainer one takes it.
static Lead find_lead(const Strategy *strategy) {
    Lead lead = {0};
    double time = INFINITY;
    for (size_t i = 0; i < strategy->observed.list.count; i++) {
        const Observation *observation = strategy->observed.list.items[i];
        lead.since_gain++;
        if (observation->time * CLEAR_GAIN < time) {
            time = observation->time;
            lead = (Lead){observation->point};
        } else if (observation->time < time && is_plainer(&observation->point, &lead.point)) {
            lead.point = observation->point;
        }
    }
    return lead;
}

static bool is_open(Strategy *strategy, const Point *point) {
    return !strategy_has_taken(strategy, point) && strategy_allows(strategy, point);
}

static bool was_tried(const Strategy *strategy, size_t axis, size_t index) {
    for (size_t i = 0; i < strategy->observed.list.count; i++) {
        if (strategy->observed.list.items[i]->point.index[axis] == index)
            return true;
    }
    for (size_t i = 0; i < strategy->pending.count; i++) {
        if (strategy->pending.items[i].index[axis] == index)
            return true;
    }
    return false;
}

static size_t longest_axis(const Space *space) {
    size_t longest = 0;
    for (size_t i = 0; i < space->axis_count; i++)
        longest = space->axes[i].count > longest ? space->axes[i].count : longest;
    return longest;
}

bool centred_untried(Strategy *strategy, Point *point) {
    enum {
        TRIED_ALONE = 4 // the values that promise most, which a short search must not lose
    };
    const Space *space = strategy->space;
    size_t wanted = strategy->taken.count <= TRIED_ALONE ? 1 : 2;
    bool changed[MAX_AXES] = {0};
    size_t changes = 0;
    *point = find_lead(strategy).point;
    for (size_t index = 1, end = longest_axis(space); index < end; index++) {
        for (size_t axis = 0; axis < space->axis_count && changes < wanted; axis++) {
            if (changed[axis] || index >= space->axes[axis].count ||
                was_tried(strategy, axis, index))
                continue;
            Point other = *point;
            other.index[axis] = (uint16_t)index;
            if (!is_open(strategy, &other))
                continue;
            *point = other;
            changed[axis] = true;
            changes++;
        }
    }
    return changes > 0;
}

bool centred_has_stalled(const Strategy *strategy) {
    size_t values = 0;
    for (size_t i = 0; i < strategy->space->axis_count; i++)
        values += strategy->space->axes[i].count - 1;
    return find_lead(strategy).since_gain + strategy->pending.count > values;
}

// Of those with one of the first `values` on some axis.
static bool find_neighbour(Strategy *strategy, size_t values, Point *point) {
    const Space *space = strategy->space;
    Point best = find_lead(strategy).point;
    for (size_t index = 0; index < values; index++) {
        for (size_t axis = 0; axis < space->axis_count; axis++) {
            *point = best;
            point->index[axis] = (uint16_t)index;
            if (index < space->axes[axis].count && is_open(strategy, point))
                return true;
        }
    }
    return false;
}

bool centred_plainer(Strategy *strategy, Point *point) {
    return find_neighbour(strategy, 1, point);
}

bool centred_neighbour(Strategy *strategy, Point *point) {
    return find_neighbour(strategy, longest_axis(strategy->space), point);
}
