#include "search/table/prospects.h"

#include "kernels/candidate/source_flags.h"
#include "kernels/runtime/predict.h"
#include "kernels/shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NEIGHBOURS = 48 // shapes whose showings count for one band
};

typedef struct {
    const Shape *shape;
    const Showings *showings;
    double distance; // from the band's anchor
} Neighbour;

struct Prospects {
    LIST(Neighbour) neighbours; // of the anchor's form, nearest first; and then the band's probes
};

void contenders_add(Contenders *contenders, Contender *contender) {
    for (size_t i = 0; i < contenders->count; i++) {
        if (contenders->items[i] == contender)
            return;
    }
    if (contender && contenders->count < MOST_CONTENDERS)
        contenders->items[contenders->count++] = contender;
}

static int compare_neighbours(const void *a, const void *b) {
    const Neighbour *left = a;
    const Neighbour *right = b;
    if (left->distance != right->distance)
        return left->distance < right->distance ? -1 : 1;
    return (left->showings > right->showings) - (left->showings < right->showings);
}

Prospects *prospects_list(const Search *search, const Showings *showings,
                          const ShapeSearch *anchor) {
    Arena scratch = {0};
    Neighbour *all = NEW_ARRAY(&scratch, Neighbour, search->shape_count);
    for (size_t i = 0; i < search->shape_count; i++) {
        const Shape *shape = search->shapes[i].shape;
        all[i] = (Neighbour){shape, &showings[i], shape_distance(search->op, shape, anchor->shape)};
    }
    qsort(all, search->shape_count, sizeof *all, compare_neighbours);
    Prospects *prospects = NEW(search->arena, Prospects);
    for (size_t i = 0; i < search->shape_count && i < MOST_NEIGHBOURS; i++) {
        if (isfinite(all[i].distance))
            PUSH(search->arena, &prospects->neighbours, all[i]);
    }
    arena_free(&scratch);
    return prospects;
}

void prospects_learn(const Search *search, Prospects *prospects, const Shape *shape,
                     const Showings *showings) {
    PUSH(search->arena, &prospects->neighbours, (Neighbour){shape, showings});
}

static bool is_general_winner(const Showing *showing) {
    return showing->won && !showing->contender->winner->tuned_only;
}

// One that is compiled for the anchor's sizes runs only one shape, which will do if none runs more.
Contender *prospects_mainstay(const Search *search, const Prospects *prospects, Box *box) {
    const Box whole = *box;
    Contender *found = NULL;
    for (size_t i = 0; i < prospects->neighbours.count; i++) {
        const Showings *showings = prospects->neighbours.items[i].showings;
        for (size_t j = 0; j < showings->count; j++) {
            Contender *contender = showings->items[j].contender;
            Box fitted = whole;
            if (!is_general_winner(&showings->items[j]) ||
                !contender_fit(search, contender, &fitted) || (found && box_count(&fitted) == 1))
                continue;
            found = contender;
            *box = fitted;
            if (box_count(box) > 1)
                return found;
        }
    }
    return found;
}

Contender *prospects_nearest_winner(const Search *search, const Prospects *prospects,
                                    const Shape *shape) {
    Shape family = shape_family(search->op, shape);
    Contender *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < prospects->neighbours.count; i++) {
        const Neighbour *neighbour = &prospects->neighbours.items[i];
        Shape own = shape_family(search->op, neighbour->shape);
        double distance = shape_distance(search->op, neighbour->shape, shape);
        for (size_t j = 0; j < neighbour->showings->count; j++) {
            const Showing *showing = &neighbour->showings->items[j];
            if (distance < least && is_general_winner(showing) &&
                shape_compare(&own, &family) == 0 &&
                contender_admits(search, showing->contender, shape)) {
                least = distance;
                nearest = showing->contender;
            }
        }
    }
    return nearest;
}

typedef struct {
    Contender *contender;
    double ns;
    double distance; // of the showing that it is made from
    size_t place;    // which keeps equals in order
} Forecast;

typedef LIST(Forecast *) Forecasts;

static int compare_forecasts(const void *a, const void *b) {
    const Forecast *left = *(Forecast *const *)a;
    const Forecast *right = *(Forecast *const *)b;
    if (left->ns != right->ns)
        return left->ns < right->ns ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

// One for each contender, from its nearest showing, and fastest first. The probe will put a
// forecast to the test, so distance counts for less against it than in a launcher.
static Forecasts forecast(Arena *arena, const Search *search, const Prospects *prospects,
                          const Shape *shape) {
    static const double DOUBT = 0.02; // for each factor of e
    Forecasts all = {NEW(arena, Forecast *), 0, 1};
    Map by_contender = {.arena = arena};
    for (size_t i = 0; i < prospects->neighbours.count; i++) {
        const Neighbour *neighbour = &prospects->neighbours.items[i];
        double distance = shape_distance(search->op, neighbour->shape, shape);
        for (size_t j = 0; j < neighbour->showings->count; j++) {
            const Showing *showing = &neighbour->showings->items[j];
            Contender *contender = showing->contender;
            uintptr_t key = (uintptr_t)contender;
            Forecast *known = map_get(&by_contender, &key, sizeof key);
            if (contender->winner->tuned_only || (known && known->distance <= distance))
                continue;
            double ns = tc_predict(showing->rate, contender_cost(search, contender, shape), 0, 1);
            if (ns == DBL_MAX)
                continue;
            if (!known) {
                known =
                    arena_copy(arena, &(Forecast){contender, .place = all.count}, sizeof *known);
                map_put(&by_contender, &key, sizeof key, known);
                PUSH(arena, &all, known);
            }
            known->ns = ns * (1 + DOUBT * distance);
            known->distance = distance;
        }
    }
    qsort((void *)all.items, all.count, sizeof(Forecast *), compare_forecasts);
    return all;
}

// Whether one of them has the same tiles and waves, and is launched alike.
static bool has_equal(const Contenders *contenders, const Contender *contender) {
    const Expr *own = &contender->cost;
    for (size_t i = 0; i < contenders->count; i++) {
        const Expr *other = &contenders->items[i]->cost;
        if (candidate_is_dependent(contenders->items[i]->winner->candidate) ==
                candidate_is_dependent(contender->winner->candidate) &&
            other->count == own->count &&
            memcmp(other->words, own->words, own->count * sizeof *own->words) == 0)
            return true;
    }
    return false;
}

void prospects_add_fastest(const Search *search, const Prospects *prospects, const Shape *shape,
                           size_t most, Contenders *contenders) {
    Arena scratch = {0};
    Forecasts all = forecast(&scratch, search, prospects, shape);
    size_t enough = contenders->count + most;
    for (size_t i = 0; i < all.count && contenders->count < enough; i++) {
        Contender *contender = all.items[i]->contender;
        if (contender == contenders->items[0] || contenders->count == MOST_CONTENDERS)
            break;
        if (!has_equal(contenders, contender) &&
            candidate_suits(contender->winner->candidate, search->device, shape) &&
            contender_admits(search, contender, shape))
            contenders_add(contenders, contender);
    }
    arena_free(&scratch);
}
