#include "search/prepare/shortlist.h"

#include "base/map.h"
#include "base/random.h"
#include "kernels/candidate/estimate.h"

#include <string.h>

enum {
    MOST_KEPT = 64,
    MOST_RANKED = 4 * MOST_KEPT, // some may have no candidate
    COMPLETION_TRIES = 256
};

// How far above the lowest estimate a setting may be.
static const double REACH = 1.25;

struct Shortlist {
    KernelSpace *kernel_space;
    Space whole;
    uint32_t settinged; // a bit for each axis
    Map members;        // by setting
    LIST(Point) points; // one for each setting
    size_t next;
};

// The setting's axes from one point, and the others from another.
static Point combine(const Shortlist *shortlist, const Point *estimated, Point rest) {
    for (size_t i = 0; i < shortlist->whole.axis_count; i++) {
        if (shortlist->settinged >> i & 1)
            rest.index[i] = estimated->index[i];
    }
    return rest;
}

static bool allows(void *context, const Point *point) {
    const Shortlist *shortlist = context;
    const Space *whole = &shortlist->whole;
    Point estimated = combine(shortlist, point, (Point){0});
    return map_get(&shortlist->members, &estimated, space_key_size(whole)) &&
           whole->allows(whole->context, point);
}

// Changes ever more of the other axes, until the point belongs to the space.
static bool complete(const Shortlist *shortlist, Point *point) {
    const Space *whole = &shortlist->whole;
    Random random = {0};
    for (size_t tries = 0; tries < COMPLETION_TRIES; tries++) {
        Point rest = *point;
        for (size_t changes = (tries + 15) / 16; changes > 0; changes--) {
            size_t axis = random_below(&random, whole->axis_count);
            rest.index[axis] = (uint16_t)random_below(&random, whole->axes[axis].count);
        }
        rest = combine(shortlist, point, rest);
        if (whole->allows(whole->context, &rest)) {
            *point = rest;
            return true;
        }
    }
    return false;
}

static void admit(Arena *arena, Shortlist *shortlist, const EstimatedSettings *estimates) {
    const KernelSpace *kernel_space = shortlist->kernel_space;
    double lowest = 0;
    for (size_t i = 0; i < estimates->count && shortlist->points.count < MOST_KEPT; i++) {
        double estimate = (double)estimates->items[i].estimate;
        if (lowest > 0 && estimate > REACH * lowest)
            break;
        Candidate candidate = kernel_space->base;
        memcpy(candidate.params, estimates->items[i].params, sizeof candidate.params);
        Point point;
        if (!kernel_space_point(kernel_space, &candidate, &point) || !complete(shortlist, &point))
            continue;
        lowest = lowest > 0 ? lowest : estimate;
        Point estimated = combine(shortlist, &point, (Point){0});
        map_put(&shortlist->members, &estimated, space_key_size(&shortlist->whole), shortlist);
        PUSH(arena, &shortlist->points, point);
    }
}

Shortlist *shortlist_narrow(Arena *arena, KernelSpace *kernel_space) {
    uint32_t settinged = estimate_params(kernel_space->base.kernel);
    if (settinged == 0)
        return NULL;
    Shortlist *shortlist = NEW(arena, Shortlist);
    *shortlist = (Shortlist){kernel_space, kernel_space->space, settinged, {.arena = arena}};
    Arena scratch = {0};
    EstimatedSettings estimates = estimate_rank(&scratch, &kernel_space->base, kernel_space->device,
                                                kernel_space->shape, MOST_RANKED);
    admit(arena, shortlist, &estimates);
    arena_free(&scratch);
    kernel_space->space.allows = allows;
    kernel_space->space.context = shortlist;
    if (shortlist->points.count == 0) // spares a strategy the walk through nothing
        kernel_space->space.listed = NEW(arena, Point);
    return shortlist;
}

bool shortlist_next(Shortlist *shortlist, const Candidate *leader, Point *point) {
    if (shortlist->next == shortlist->points.count)
        return false;
    const KernelSpace *kernel_space = shortlist->kernel_space;
    *point = shortlist->points.items[shortlist->next++];
    Point rest;
    if (kernel_space_point(kernel_space, leader, &rest)) {
        rest = combine(shortlist, point, rest);
        if (allows(shortlist, &rest))
            *point = rest;
    }
    Candidate candidate = kernel_space_candidate(kernel_space, point);
    estimate_prefer(&candidate, kernel_space->device, kernel_space->shape);
    return kernel_space_point(kernel_space, &candidate, point);
}
