#include "search/table/rows.h"

#include "base/clock.h"
#include "kernels/shape.h"
#include "search/table/boundary.h"

#include <math.h>

enum {
    MOST_ROWS = 24 // of one band
};

// A row that is being made, which is the box between two probes.
typedef struct {
    const Probed *from;
    const Probed *to;
    Contender *choice; // audited, and raced on both; NULL if there is none
    Cut cut;           // where it would be cut
    double worth;      // of doing so; negative if it is not to be
} Span;

struct BandRows {
    ShapeSearch *anchor;
    const Prospects *prospects;
    Contender *mainstay;
    Span spans[MOST_ROWS]; // in ascending order
    size_t count;
};

static Box box_of(const Span *span) {
    return (Box){span->from->shape, span->to->shape};
}

// The contender with the least product of its scores on two probes, which may be the same; NULL if
// none ran on both. Ties go to the band's own winner, which has raced longest, and then to code
// that has been audited already.
static Contender *fastest(const BandRows *rows, const Probed *a, const Probed *b) {
    static const double TIE = 1.004;
    Contender *choice = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < a->contenders.count; i++) {
        Contender *contender = a->contenders.items[i];
        double score = sqrt(a->scores[i] * probed_score(b, contender)) *
                       (contender != rows->mainstay ? TIE : 1) * (contender->unaudited ? TIE : 1);
        if (score > 0 && score < least && !contender->winner->tuned_only) {
            least = score;
            choice = contender;
        }
    }
    return choice;
}

static bool choose(Search *search, const BandRows *rows, Span *span, Error *error) {
    do {
        span->choice = fastest(rows, span->from, span->to);
        if (span->choice && !contender_audit(search, span->choice, error))
            return false;
    } while (span->choice && span->choice->winner->tuned_only);
    return true;
}

// A small loss on one corner may be made up for on the other.
static bool is_win(const Span *span) {
    static const double WORST_CORNER = 0.98;
    double from = probed_report(span->from, span->choice)->speedup;
    double to = probed_report(span->to, span->choice)->speedup;
    double a = from > 0 ? from : to;
    double b = to > 0 ? to : from;
    return a == 0 || (fmin(a, b) >= WORST_CORNER && sqrt(a * b) >= TABLE_LEAST_WIN);
}

// The share of a call's time that the corners show a cut could save: another contender is faster on
// one of them, or the row would be handed over although it wins on one. A large win on one corner
// is as a rule a bad choice of the vendor library's on a few sizes, and says little of the others.
static double seen_gain(const BandRows *rows, const Span *span) {
    static const double LARGEST_WIN = 0.04;
    const Probed *corners[] = {span->from, span->to};
    double gain = 0;
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        const Probed *corner = corners[i];
        const Contender *best = fastest(rows, corner, corner);
        gain = fmax(gain, probed_score(corner, span->choice) / probed_score(corner, best) - 1);
        if (!is_win(span))
            gain = fmax(gain, fmin(probed_report(corner, best)->speedup - 1, LARGEST_WIN));
    }
    return gain;
}

// The contender that is fastest on the small corner keeps its lead up to its next boundary. And
// just past a boundary of the row's own variant, that may be slower than either corner shows.
static void plan_cut(const Search *search, const BandRows *rows, Span *span) {
    static const double LEAST_GAIN = 0.01;
    static const double PROBE_NS = 2e7;
    static const double PROBE_CALLS = 300;
    Box box = box_of(span);
    span->worth = -1;
    if (box_count(&box) == 1)
        return;
    span->cut = boundary_steepest(search, span->choice, &box);
    double gain = fmax(seen_gain(rows, span), span->cut.jump);
    Cut rival = boundary_steepest(search, fastest(rows, span->from, span->from), &box);
    if (rival.jump > span->cut.jump)
        span->cut = rival;
    if (span->cut.jump == 0)
        span->cut = boundary_middle(&box);

    Box whole = entry_box(rows->anchor->entry);
    double share = box_log_volume(search->op, &box) / box_log_volume(search->op, &whole);
    double ns = (double)probed_report(span->to, span->choice)->median_ns;
    if (gain >= LEAST_GAIN)
        span->worth = rows->anchor->claim * share * ns * gain / (PROBE_NS + PROBE_CALLS * ns);
}

// Races `contenders`, and up to `newcomers` that promise to beat the first of them there. `other`
// is the other corner of the row, if that has been probed; its fastest joins too, since a row needs
// both.
static bool probe_corner(Search *search, const BandRows *rows, Contenders contenders,
                         size_t newcomers, const Shape *shape, const Probed *other,
                         const Probed **probed, Error *error) {
    if (other && shape_compare(&other->shape, shape) == 0) {
        *probed = other;
        return true;
    }
    if (other)
        contenders_add(&contenders, fastest(rows, other, other));
    if (clock_now() < search->options.deadline)
        prospects_add_fastest(search, rows->prospects, shape, newcomers, &contenders);
    return probe_shape(search, rows->anchor, &contenders, shape, probed, error);
}

// Probes the corners of the box that the span has not got. What is best on the large corner was so
// on the small one or on the anchor, so newcomers are for the small one.
static bool complete_span(Search *search, const BandRows *rows, const Contenders *contenders,
                          const Box *box, Span *span, Error *error) {
    enum {
        NEWCOMERS = 3
    };
    if (span->from && shape_compare(&span->from->shape, &box->from) != 0)
        span->from = NULL;
    if (span->to && shape_compare(&span->to->shape, &box->to) != 0)
        span->to = NULL;
    if ((!span->from && !probe_corner(search, rows, *contenders, NEWCOMERS, &box->from, span->to,
                                      &span->from, error)) ||
        (!span->to &&
         !probe_corner(search, rows, *contenders, 0, &box->to, span->from, &span->to, error)) ||
        !choose(search, rows, span, error))
        return false;
    if (span->choice)
        plan_cut(search, rows, span);
    return true;
}

static bool has_dropout(const Contenders *contenders) {
    for (size_t i = 0; i < contenders->count; i++) {
        if (contenders->items[i]->winner->tuned_only)
            return true;
    }
    return false;
}

// The winner from below races whatever is predicted, since a cost may know nothing of tiles.
bool rows_open(Search *search, const Showings *showings, ShapeSearch *anchor, BandRows **rows,
               Error *error) {
    BandRows *made = *rows = NEW(search->arena, BandRows);
    *made = (BandRows){anchor, prospects_list(search, showings, anchor)};
    Contenders contenders;
    do {
        Box box = entry_box(anchor->entry);
        made->mainstay = prospects_mainstay(search, made->prospects, &box);
        if (!made->mainstay)
            return true;
        contenders = (Contenders){{made->mainstay}, 1};
        contenders_add(&contenders, prospects_nearest_winner(search, made->prospects, &box.from));
        made->spans[0] = (Span){0};
        if (!complete_span(search, made, &contenders, &box, &made->spans[0], error))
            return false;
        made->count = made->spans[0].choice != NULL;
    } while (made->count == 0 && has_dropout(&contenders) && !search_stopped(search));
    return true;
}

size_t rows_count(const BandRows *rows) {
    return rows->count;
}

// The count of spans if none is to be cut.
static size_t worthiest(const BandRows *rows) {
    size_t best = rows->count;
    for (size_t i = 0; i < rows->count && rows->count < MOST_ROWS; i++) {
        const Span *span = &rows->spans[i];
        if (span->worth >= 0 && (best == rows->count || span->worth > rows->spans[best].worth))
            best = i;
    }
    return best;
}

double rows_worth(const BandRows *rows) {
    size_t place = worthiest(rows);
    return place < rows->count ? rows->spans[place].worth : -1;
}

bool rows_cut(Search *search, BandRows *rows, Error *error) {
    size_t place = worthiest(rows);
    Span *span = &rows->spans[place];
    span->worth = -1;
    if (!choose(search, rows, span, error))
        return false;
    Box boxes[] = {box_of(span), box_of(span)};
    boxes[0].to.field[span->cut.field] = span->cut.last;
    boxes[1].from.field[span->cut.field] = span->cut.last + 1;
    Span halves[] = {*span, *span};
    const Contenders contenders = {{span->choice}, 1};
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        if (!span->choice || !contender_fit(search, span->choice, &boxes[i]))
            return true;
        if (!complete_span(search, rows, &contenders, &boxes[i], &halves[i], error))
            return false;
        if (!halves[i].choice)
            return true;
    }
    for (size_t i = rows->count++; i > place + 1; i--)
        rows->spans[i] = rows->spans[i - 1];
    span[0] = halves[0];
    span[1] = halves[1];
    return true;
}

static bool is_served(const Span *span) {
    return span->choice && !span->choice->winner->tuned_only;
}

// A row on whose corners only wrong code was raced is probed again.
bool rows_settle(Search *search, BandRows *rows, Error *error) {
    for (Span *span = rows->spans; span < rows->spans + rows->count; span++) {
        if (!is_served(span) && !choose(search, rows, span, error))
            return false;
        Box box = box_of(span);
        Contender *other =
            is_served(span) ? NULL : prospects_mainstay(search, rows->prospects, &box);
        if (!other || search_stopped(search))
            continue;
        *span = (Span){0};
        if (!complete_span(search, rows, &(Contenders){{other}, 1}, &box, span, error))
            return false;
    }
    return true;
}

bool rows_write(Search *search, const BandRows *rows) {
    ShapeSearch *anchor = rows->anchor;
    for (const Span *span = rows->spans; span < rows->spans + rows->count; span++) {
        if (!is_served(span))
            continue;
        PUSH(search->arena, &anchor->table.rows,
             (TableRow){box_of(span), anchor->serving.count, is_win(span),
                        *probed_report(span->from, span->choice),
                        *probed_report(span->to, span->choice)});
        PUSH(search->arena, &anchor->serving, span->choice->winner);
    }
    anchor->table.made = true;
    return rows->count > 0 && anchor->table.rows.count == rows->count;
}
