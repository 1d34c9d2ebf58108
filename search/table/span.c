#include "search/table/span.h"

#include "base/clock.h"
#include "kernels/shape.h"

#include <math.h>

Box span_box(const Span *span) {
    return (Box){span->from->shape, span->to->shape};
}

// The contender with the least product of its scores on two probes, which may be the same; NULL if
// none ran on both. Ties go to the band's own winner, which has raced longest, and then to code
// that has been audited already.
static Contender *fastest(const Band *band, const Probed *a, const Probed *b) {
    static const double TIE = 1.004;
    Contender *choice = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < a->contenders.count; i++) {
        Contender *contender = a->contenders.items[i];
        double score = sqrt(a->scores[i] * probed_score(b, contender)) *
                       (contender != band->mainstay ? TIE : 1) * (contender->unaudited ? TIE : 1);
        if (score > 0 && score < least && !contender->winner->tuned_only) {
            least = score;
            choice = contender;
        }
    }
    return choice;
}

// A small loss on one corner may be made up for on the other.
bool span_wins(const Span *span) {
    static const double WORST_CORNER = 0.985;
    double from = probed_report(span->from, span->choice)->speedup;
    double to = probed_report(span->to, span->choice)->speedup;
    double a = from > 0 ? from : to;
    double b = to > 0 ? to : from;
    double side = span->sides.lowest > 0 ? span->sides.lowest : a;
    return a == 0 || (fmin(fmin(a, b), side) >= WORST_CORNER && sqrt(a * b) >= TABLE_LEAST_WIN);
}

// 0 if the contender or the vendor library cannot run there.
static bool speedup_on_side(Band *band, Contender *contender, const Shape *shape, double *speedup,
                            Error *error) {
    const Probe *report = NULL;
    for (size_t i = 0; i < band->sides.count && !report; i++) {
        if (shape_compare(&band->sides.items[i]->shape, shape) == 0)
            report = probed_report(band->sides.items[i], contender);
    }
    if (!report && contender_admits(band->search, contender, shape)) {
        const Probed *probed = NULL;
        if (!probe_shape(band->search, band->anchor, &(Contenders){{contender}, 1}, shape, &probed,
                         error))
            return false;
        PUSH(band->search->arena, &band->sides, probed);
        report = probed_report(probed, contender);
    }
    *speedup = report ? report->speedup : 0;
    return true;
}

static void note_speedup(Sides *sides, double speedup) {
    if (speedup > 0 && (sides->lowest == 0 || speedup < sides->lowest))
        sides->lowest = speedup;
}

// A narrow lead on the diagonal may be a loss beside it: few sequences of many keys, say, fill the
// GPU as badly as the small corner does, and gain as little from a quick start as the large one.
// So such a row is also probed on its large corner with each size in turn at its smallest.
// Such rows are wide, and the vendor library may be slow on all of their corners, so the centre is
// probed too.
static bool probe_sides(Band *band, Span *span, Error *error) {
    static const double NARROW = 1.05;
    double large = probed_report(span->to, span->choice)->speedup;
    double least = fmin(large, probed_report(span->from, span->choice)->speedup);
    double steepest = -1;
    for (size_t i = 0; i < band->search->op->field_count && least > 0 && least < NARROW; i++) {
        Shape shape = span->to->shape;
        shape.field[i] = span->from->shape.field[i];
        double speedup = 0;
        if (shape_compare(&shape, &span->to->shape) == 0 ||
            shape_compare(&shape, &span->from->shape) == 0 ||
            clock_now() >= band->search->options.deadline)
            continue;
        if (!speedup_on_side(band, span->choice, &shape, &speedup, error))
            return false;
        note_speedup(&span->sides, speedup);
        if (speedup > 0 && fabs(log(speedup / large)) > steepest) {
            steepest = fabs(log(speedup / large));
            span->sides.field = i;
        }
    }
    if (span->sides.lowest == 0 || !span_wins(span))
        return true;
    Box box = span_box(span);
    Shape centre = box_diagonal(&box, 0.5);
    double speedup = 0;
    if (!speedup_on_side(band, span->choice, &centre, &speedup, error))
        return false;
    note_speedup(&span->sides, speedup);
    return true;
}

bool span_is_served(const Span *span) {
    return span->choice && !span->choice->winner->tuned_only;
}

bool span_choose(Band *band, Span *span, Error *error) {
    while (!span_is_served(span)) {
        span->sides = (Sides){0};
        span->choice = fastest(band, span->from, span->to);
        if (!span->choice)
            return true;
        if (!contender_audit(band->search, span->choice, error) ||
            (span_is_served(span) && !probe_sides(band, span, error)))
            return false;
    }
    return true;
}

// The share of a call's time that the corners show a cut could save: another contender is faster on
// one of them, or the row would be handed over although it wins on one. A large win on one corner
// is as a rule a bad choice of the vendor library's on a few sizes, and says little of the others.
static double seen_gain(const Band *band, const Span *span) {
    static const double LARGEST_WIN = 0.04;
    const Probed *corners[] = {span->from, span->to};
    double gain = 0;
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        const Probed *corner = corners[i];
        const Contender *best = fastest(band, corner, corner);
        gain = fmax(gain, probed_score(corner, span->choice) / probed_score(corner, best) - 1);
        if (!span_wins(span))
            gain = fmax(gain, fmin(probed_report(corner, best)->speedup - 1, LARGEST_WIN));
    }
    return gain;
}

// The vendor library may have chosen badly on both corners, so a narrow lead says little of the
// sizes between them unless those are few. Gives the loss that may hide there.
static double hidden_loss(const Band *band, const Span *span) {
    static const double NARROW = 1.02;
    static const double WIDE = 1.04; // the ratio of the corners' work
    static const double LOSS = 0.02;
    const Operation *op = band->search->op;
    double least = fmin(probed_report(span->from, span->choice)->speedup,
                        probed_report(span->to, span->choice)->speedup);
    bool wide = op->flops(&span->to->shape) > WIDE * op->flops(&span->from->shape);
    return wide && least > 0 && least < NARROW && span_wins(span) ? LOSS : 0;
}

// The contender that is fastest on the small corner keeps its lead up to its next boundary. And
// just past a boundary of the row's own variant, that may be slower than either corner shows.
static void plan_cut(const Band *band, Span *span) {
    static const double LEAST_GAIN = 0.01;
    static const double PROBE_NS = 2e7;
    static const double PROBE_CALLS = 300;
    Box box = span_box(span);
    span->worth = -1;
    if (box_count(&box) == 1)
        return;
    span->cut = boundary_steepest(band->search, span->choice, &box);
    double gain = fmax(fmax(seen_gain(band, span), hidden_loss(band, span)), span->cut.jump);
    Cut rival = boundary_steepest(band->search, fastest(band, span->from, span->from), &box);
    if (rival.jump > span->cut.jump)
        span->cut = rival;
    if (span->cut.jump == 0)
        span->cut = boundary_middle(&box, span->sides.lowest > 0 ? span->sides.field
                                                                 : boundary_widest(&box));

    Box whole = entry_box(band->anchor->entry);
    double share =
        box_log_volume(band->search->op, &box) / box_log_volume(band->search->op, &whole);
    double ns = (double)probed_report(span->to, span->choice)->median_ns;
    if (gain >= LEAST_GAIN)
        span->worth = band->anchor->claim * share * ns * gain / (PROBE_NS + PROBE_CALLS * ns);
}

// Races `contenders`, and up to `newcomers` that promise to beat the first of them there. `other`
// is the other corner of the row, if that has been probed; its fastest joins too, since a row needs
// both.
static bool probe_corner(const Band *band, Contenders contenders, size_t newcomers,
                         const Shape *shape, const Probed *other, const Probed **probed,
                         Error *error) {
    if (other && shape_compare(&other->shape, shape) == 0) {
        *probed = other;
        return true;
    }
    if (other)
        contenders_add(&contenders, fastest(band, other, other));
    if (clock_now() < band->search->options.deadline)
        prospects_add_fastest(band->search, band->prospects, shape, newcomers, &contenders);
    if (!probe_shape(band->search, band->anchor, &contenders, shape, probed, error))
        return false;
    prospects_learn(band->search, band->prospects, &(*probed)->shape, &(*probed)->showings);
    return true;
}

// What is best on the large corner was so on the small one or on the anchor, so newcomers are for
// the small one.
bool span_make(Band *band, const Contenders *contenders, const Box *box, Span *span, Error *error) {
    enum {
        NEWCOMERS = 3
    };
    span->choice = NULL;
    if (span->from && shape_compare(&span->from->shape, &box->from) != 0)
        span->from = NULL;
    if (span->to && shape_compare(&span->to->shape, &box->to) != 0)
        span->to = NULL;
    if ((!span->from &&
         !probe_corner(band, *contenders, NEWCOMERS, &box->from, span->to, &span->from, error)) ||
        (!span->to &&
         !probe_corner(band, *contenders, 0, &box->to, span->from, &span->to, error)) ||
        !span_choose(band, span, error))
        return false;
    if (span->choice)
        plan_cut(band, span);
    return true;
}
