#include "base/tournament.h"

typedef struct {
    bool present;
    double value;
    size_t place;
} Contender;

// Node 1 is the root, and node i holds the winner of 2i and 2i + 1. The places are the last half.
struct Tournament {
    Contender *nodes;
    size_t leaves; // a power of two
};

Tournament *tournament_create(Arena *arena, size_t count) {
    size_t leaves = 1;
    while (leaves < count)
        leaves *= 2;
    Tournament tournament = {NEW_ARRAY(arena, Contender, 2 * leaves), leaves};
    return arena_copy(arena, &tournament, sizeof tournament);
}

void tournament_set(Tournament *tournament, size_t place, double value) {
    Contender *nodes = tournament->nodes;
    size_t leaf = tournament->leaves + place;
    nodes[leaf] = (Contender){value >= 0, value, place};
    for (size_t node = leaf / 2; node > 0; node /= 2) {
        const Contender *left = &nodes[2 * node];
        const Contender *right = left + 1;
        bool upset = right->present && (!left->present || right->value > left->value);
        nodes[node] = upset ? *right : *left;
    }
}

bool tournament_winner(const Tournament *tournament, size_t *place) {
    *place = tournament->nodes[1].place;
    return tournament->nodes[1].present;
}
