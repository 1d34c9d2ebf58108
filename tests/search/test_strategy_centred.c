// How the default strategy searches a centred space, on synthetic ones that are like passes.
#include "search/strategy/strategy.h"
#include "tests/support/landscape.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <math.h>

enum {
    SEEDS = 12,
    AXES = 16,
    MOST_VALUES = 16,
    PENDING = 16
};

static const size_t COUNTS[AXES] = {3, 16, 2, 2, 4, 4, 3, 3, 2, 5, 3, 2, 4, 4, 6, 2};

// Each value multiplies the time. A few gain, more are ruinous, and most do next to nothing.
typedef struct {
    Space space;
    double factors[AXES][MOST_VALUES];
    double least;
    Random noise;
} Choices;

static bool allow_all(void *context, const Point *point) {
    (void)context, (void)point;
    return true;
}

static Choices *choices_create(uint64_t seed) {
    static const int64_t VALUES[MOST_VALUES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    Axis *axes = NEW_ARRAY(ARENA, Axis, AXES);
    Choices *choices = NEW(ARENA, Choices);
    *choices = (Choices){{axes, AXES, .allows = allow_all, .centred = true}, .least = 1, {seed}};
    for (size_t i = 0; i < AXES; i++) {
        axes[i] = (Axis){"choice", VALUES, COUNTS[i]};
        double least = choices->factors[i][0] = 1;
        for (size_t j = 1; j < COUNTS[i]; j++) {
            double kind = random_unit(&choices->noise);
            double size = random_unit(&choices->noise);
            choices->factors[i][j] = kind < 0.12  ? 0.995 - 0.05 * size * size
                                     : kind < 0.3 ? 1.05 + size
                                                  : 1 + 0.02 * size * size * size;
            least = fmin(least, choices->factors[i][j]);
        }
        choices->least *= least;
    }
    return choices;
}

static double true_time(const Choices *choices, const Point *point) {
    double time = 1;
    for (size_t i = 0; i < AXES; i++)
        time *= choices->factors[i][point->index[i]];
    return time;
}

typedef struct {
    size_t trials;
    double share; // of the possible gain, in the point that was measured fastest
} Found;

// Results come in the order of the proposals, while others are pending.
static Found search(Choices *choices, Strategy *strategy, size_t most, Strategy *follower) {
    LIST(Point) points = {0};
    double best = 1;
    double found = 1;
    strategy_observe(strategy, &(Point){0}, 1);
    for (size_t done = 0;; done++) {
        Point point;
        while (points.count < most && points.count < done + PENDING &&
               strategy_propose(strategy, &point))
            PUSH(ARENA, &points, point);
        if (done == points.count)
            return (Found){done, choices->least < 1 ? log(found) / log(choices->least) : 1};
        double time = true_time(choices, &points.items[done]);
        double measured = time * (1 + 0.006 * (random_unit(&choices->noise) - 0.5));
        strategy_observe(strategy, &points.items[done], measured);
        if (follower)
            strategy_recall(follower, 0, &points.items[done], measured);
        found = measured < best ? time : found;
        best = fmin(best, measured);
    }
}

static Found mean_search(size_t most, bool guided) {
    Found mean = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Choices *choices = choices_create(seed);
        Strategy *strategy = named_strategy("model", &choices->space, seed);
        if (guided)
            search(choices, named_strategy("model", &choices->space, 99), 100, strategy);
        Found found = search(choices, strategy, most, NULL);
        mean.trials += found.trials;
        mean.share += found.share / SEEDS;
    }
    mean.trials /= SEEDS;
    return mean;
}

// The space has 49 values and a billion points.
static void it_combines_the_gains_and_then_ends(void **state) {
    (void)state;
    assert_true(mean_search(49, false).share > 0.7);
    Found found = mean_search(SIZE_MAX, false);
    assert_true(found.share > 0.97);
    assert_in_range(found.trials, 100, 300);
}

static void a_guide_gives_the_gain_at_once(void **state) {
    (void)state;
    assert_true(mean_search(PENDING, true).share > 0.9);
}

static void the_most_promising_value_is_tried_first_and_alone(void **state) {
    (void)state;
    Strategy *strategy = named_strategy("model", &choices_create(0)->space, 0);
    strategy_observe(strategy, &(Point){0}, 1);
    Point point;
    assert_true(strategy_propose(strategy, &point));
    assert_memory_equal(&point, &(Point){{1}}, sizeof point);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_combines_the_gains_and_then_ends),
        TEST(a_guide_gives_the_gain_at_once),
        TEST(the_most_promising_value_is_tried_first_and_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
