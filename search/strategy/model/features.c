#include "search/strategy/model/features.h"

#include <math.h>

// The usual weight of each kind of feature, times the number of axes.
static const float POSITION_WEIGHT = 0.9F;
static const float POWER_WEIGHT = 0.7F;
static const float PRODUCT_WEIGHT = 0.7F;
static const float IDENTITY_WEIGHT = 0.03F;
static const float CHOICE_WEIGHT = 0.5F; // both features of a centred space

static const float USUAL_SIGNAL = 2;
static const float USUAL_NOISE = 0.002F;

// Products are left out if there would be more of them, as each says little and all cost time.
static const size_t MOST_PRODUCTS = 36;

typedef float (*Describe)(const Axis *axis, size_t index);

// Whether the values look like sizes or counts, whose ratios matter more than their differences.
static bool is_size(const Axis *axis) {
    return axis->count >= 3 && axis->values[0] > 0;
}

static double log_ratio(const Axis *axis, size_t index) {
    return log1p((double)(axis->values[index] - axis->values[0]) / (double)axis->values[0]);
}

static double log_span(const Axis *axis) {
    return log_ratio(axis, axis->count - 1);
}

static float position(const Axis *axis, size_t index) {
    if (is_size(axis))
        return (float)(log_ratio(axis, index) / log_span(axis));
    return (float)index / (float)(axis->count - 1);
}

// Hardware favours powers of two, wherever they lie among the values.
static float is_power_of_two(const Axis *axis, size_t index) {
    int64_t value = axis->values[index];
    return value >= 0 && (value & (value - 1)) == 0 ? 1 : 0;
}

// For values that name methods, or that differ from their neighbours for no visible reason.
static float identity(const Axis *axis, size_t index) {
    (void)axis;
    return (float)index;
}

static float is_off_centre(const Axis *axis, size_t index) {
    (void)axis;
    return index > 0 ? 1 : 0;
}

static void add(FeatureMap *feature_map, Feature feature, float weight) {
    feature_map->usual.weights[feature_map->count] = weight;
    feature_map->features[feature_map->count++] = feature;
}

// Adds the feature for each axis of at least `least_count` values on which it varies.
static void add_features(Arena *arena, FeatureMap *feature_map, const Space *space,
                         Describe describe, size_t least_count, float weight) {
    for (size_t i = 0; i < space->axis_count; i++) {
        const Axis *axis = &space->axes[i];
        if (axis->count < least_count)
            continue;
        float *values = NEW_ARRAY(arena, float, axis->count);
        bool varies = false;
        for (size_t j = 0; j < axis->count; j++) {
            values[j] = describe(axis, j);
            varies = varies || values[j] != values[0];
        }
        if (varies)
            add(feature_map, (Feature){{i, values}}, weight);
    }
}

static FeatureTerm factor_term(Arena *arena, const Space *space, size_t axis, size_t partner) {
    double span = log_span(&space->axes[axis]) + log_span(&space->axes[partner]);
    float *values = NEW_ARRAY(arena, float, space->axes[axis].count);
    for (size_t i = 0; i < space->axes[axis].count; i++)
        values[i] = (float)(log_ratio(&space->axes[axis], i) / span);
    return (FeatureTerm){axis, values};
}

// Threads, registers and shared memory go with products of two sizes.
static void add_products(Arena *arena, FeatureMap *feature_map, const Space *space) {
    size_t sizes[MAX_AXES];
    size_t count = 0;
    for (size_t i = 0; i < space->axis_count; i++) {
        if (is_size(&space->axes[i]))
            sizes[count++] = i;
    }
    size_t products = count * (count - 1) / 2;
    if (products > MOST_PRODUCTS ||
        feature_map->count + products + space->axis_count > MAX_FEATURES)
        return;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            Feature product = {factor_term(arena, space, sizes[i], sizes[j]),
                               factor_term(arena, space, sizes[j], sizes[i])};
            add(feature_map, product, PRODUCT_WEIGHT * (float)count / (float)products);
        }
    }
}

const FeatureMap *features_create(Arena *arena, const Space *space) {
    _Static_assert(MAX_FEATURES >= 3 * MAX_AXES, "an axis has up to three features of its own");
    FeatureMap *feature_map = NEW(arena, FeatureMap);
    if (space->centred)
        add_features(arena, feature_map, space, is_off_centre, 2, CHOICE_WEIGHT);
    else
        add_features(arena, feature_map, space, position, 2, POSITION_WEIGHT);
    size_t varying_axes = feature_map->count;
    if (!space->centred) {
        add_features(arena, feature_map, space, is_power_of_two, 3, POWER_WEIGHT);
        add_products(arena, feature_map, space);
    }
    feature_map->ordered_count = feature_map->count;
    add_features(arena, feature_map, space, identity, 3,
                 space->centred ? CHOICE_WEIGHT : IDENTITY_WEIGHT);
    for (size_t i = 0; i < feature_map->count; i++)
        feature_map->usual.weights[i] /= (float)varying_axes;
    feature_map->usual.signal = USUAL_SIGNAL;
    feature_map->usual.noise = USUAL_NOISE;
    return feature_map;
}

static float term_value(const FeatureTerm *term, const Point *point) {
    return term->values ? term->values[point->index[term->axis]] : 0;
}

void features_apply(const FeatureMap *feature_map, const Point *point, GaussianInput *input) {
    for (size_t i = 0; i < feature_map->count; i++) {
        const Feature *feature = &feature_map->features[i];
        input->features[i] =
            term_value(&feature->first, point) + term_value(&feature->second, point);
    }
}
