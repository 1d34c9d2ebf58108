#include "search/run/steps.h"

#include "base/clock.h"
#include "base/tournament.h"
#include "search/explore/interiors.h"
#include "search/explore/proposals.h"
#include "search/explore/refine.h"
#include "search/run/trials.h"

#include <math.h>

// What a kernel search can be asked for.
typedef enum {
    MOVE_PROPOSE, // its strategy's or shortlist's next point
    MOVE_REFINE,  // other passes, flags or compilers for its best
    MOVE_REUSE,   // a point that needs no compiling
    MOVE_COUNT,
} Move;

typedef struct {
    Search *search;
    double started;
    double deadline;
    size_t turns;                   // in which parameters and settings share the proposals
    bool shared;                    // the anchors have been given each other's leaders
    Tournament *queues[MOVE_COUNT]; // of the kernel searches that can make each move, by priority
    LIST(KernelSearch *) declined;  // those that wanted none of the usable builds
    size_t usable;                  // how many of those there were
    Interiors *interiors;
    bool interiors_begun;
    size_t interior_turns; // at proposing since then
} Explorer;

static size_t trials_committed(const Search *search) {
    return search->result->progress.trials + trials_unfinished(search);
}

static bool may_issue(const Search *search) {
    return search->options.trials == 0 || trials_committed(search) < search->options.trials;
}

static double effort_spent(const Explorer *explorer) {
    const Search *search = explorer->search;
    double time = (clock_now() - explorer->started) / (explorer->deadline - explorer->started);
    size_t limit = search->options.trials;
    return fmax(time, limit ? (double)trials_committed(search) / (double)limit : 0);
}

// What one more trial may save of the objective, for the time that it takes.
static double priority(const KernelSearch *kernel_search) {
    static const double OVERHEAD_NS = 4e6;
    static const double CALLS = 16; // with rests, in a typical trial
    const ShapeSearch *shape_search = kernel_search->shape_search;
    double tried = (double)kernel_search->issued + 1;
    if (!shape_search->best) // first of all, every shape needs a result
        return 1e200 / (tried * tried);
    double ns = shape_search->best->result->ns;
    // The longer a kernel has tried, the less likely it is to make up what it lacks.
    double closeness =
        kernel_search->best ? pow(ns / kernel_search->best->result->ns, 5 + tried / 2) : 0.03;
    return shape_search->claim * ns * closeness * strategy_headroom(kernel_search->strategy) /
           (tried * tried * (OVERHEAD_NS + CALLS * ns));
}

// A kernel search that leads its shape, or nearly, has passes and flags to try around its best
// trial.
static bool can_refine(const KernelSearch *kernel_search) {
    static const double CONTENDER = 1.03;
    return kernel_search->best && kernel_search->refined_at < kernel_search->finished &&
           kernel_search->best->result->ns <=
               CONTENDER * kernel_search->shape_search->best->result->ns;
}

// Must follow whatever changes a shape's trials or the state of one of its kernel searches.
static void requeue(Explorer *explorer, const ShapeSearch *shape_search) {
    for (size_t i = 0; i < shape_search->kernel_searches.count; i++) {
        const KernelSearch *kernel_search = shape_search->kernel_searches.items[i];
        const bool able[MOVE_COUNT] = {
            [MOVE_PROPOSE] = !kernel_search->exhausted,
            [MOVE_REFINE] = can_refine(kernel_search),
            [MOVE_REUSE] = !kernel_search->exhausted && !kernel_search->declined,
        };
        double value = priority(kernel_search);
        for (Move move = 0; move < MOVE_COUNT; move++)
            tournament_set(explorer->queues[move], kernel_search->index, able[move] ? value : -1);
    }
}

static void make_queues(Explorer *explorer) {
    Search *search = explorer->search;
    for (Move move = 0; move < MOVE_COUNT; move++)
        explorer->queues[move] = tournament_create(search->arena, search->kernel_searches.count);
    for (size_t i = 0; i < search->shape_count; i++)
        requeue(explorer, &search->shapes[i]);
}

// NULL if no kernel search can make the move.
static KernelSearch *choose(const Explorer *explorer, Move move) {
    size_t index = 0;
    return tournament_winner(explorer->queues[move], &index)
               ? explorer->search->kernel_searches.items[index]
               : NULL;
}

// Those that declined all the compiled code are asked again once there is more.
static void notice_new_builds(Explorer *explorer) {
    size_t usable = builds_usable(explorer->search->builds)->count;
    while (usable > explorer->usable && explorer->declined.count > 0) {
        KernelSearch *kernel_search = explorer->declined.items[--explorer->declined.count];
        kernel_search->declined = false;
        requeue(explorer, kernel_search->shape_search);
    }
    explorer->usable = usable;
}

// Gives the idle GPU a trial of code that was compiled for another shape or other run-time values.
static bool reuse(Explorer *explorer, bool *tried, Error *error) {
    Search *search = explorer->search;
    notice_new_builds(explorer);
    KernelSearch *kernel_search = explorer->usable > 0 ? choose(explorer, MOVE_REUSE) : NULL;
    bool issued = false;
    *tried = kernel_search != NULL;
    if (!kernel_search)
        return true;
    if (!proposals_offer(search, kernel_search, false, &issued, error))
        return false;
    kernel_search->declined = !issued;
    if (kernel_search->declined)
        PUSH(search->arena, &explorer->declined, kernel_search);
    requeue(explorer, kernel_search->shape_search);
    return true;
}

static bool is_anchor(const KernelSearch *kernel_search) {
    return entry_is_band(kernel_search->shape_search->entry);
}

static bool has_ample_time(const Explorer *explorer) {
    static const double LEAST_SECONDS = 4; // for each shape
    double seconds = explorer->deadline - explorer->started;
    return isfinite(seconds) && seconds >= LEAST_SECONDS * (double)explorer->search->shape_count;
}

// Anchors are many and have little time each, which their parameters repay better than passes do.
static bool affords_passes(const Explorer *explorer, const KernelSearch *leader) {
    return !is_anchor(leader) || has_ample_time(explorer) || !choose(explorer, MOVE_PROPOSE);
}

// Parameters keep every other turn or, if they have had ample time, every fourth.
static bool is_leaders_turn(const Explorer *explorer, const KernelSearch *leader) {
    const Search *search = explorer->search;
    if (!choose(explorer, MOVE_PROPOSE))
        return trials_unfinished(search) < builds_cores(search->builds);
    if (effort_spent(explorer) < EXPLORE_FLAGS_FROM)
        return leader->exhausted && !is_anchor(leader) && explorer->turns % 2 != 0;
    return explorer->turns % (has_ample_time(explorer) ? 4 : 2) != 0;
}

// Once the anchors have leaders to start from, the bands' interiors get two turns in three. They
// get all once nothing else is left to propose.
static bool propose_interior(Explorer *explorer, bool *proposed, Error *error) {
    static const double INTERIORS_FROM = 0.35; // of the effort
    Search *search = explorer->search;
    bool alone = !choose(explorer, MOVE_PROPOSE);
    explorer->interiors_begun |=
        effort_spent(explorer) >= INTERIORS_FROM || (alone && trials_unfinished(search) == 0);
    bool due = explorer->interiors_begun && (alone || explorer->interior_turns++ % 3 != 0);
    Candidate candidate;
    KernelSearch *kernel_search =
        due ? interiors_next(search, explorer->interiors, &candidate) : NULL;
    *proposed = kernel_search != NULL;
    if (!kernel_search)
        return true;
    Trial *trial = NULL;
    bool ok = trial_issue(search, kernel_search, &candidate, ISSUE_OPTIONAL, &trial, error);
    requeue(explorer, kernel_search->shape_search);
    return ok;
}

static bool propose(Explorer *explorer, bool *proposed, Error *error) {
    Search *search = explorer->search;
    KernelSearch *leader = choose(explorer, MOVE_REFINE);
    bool refining = leader && is_leaders_turn(explorer, leader);
    KernelSearch *chosen = refining ? leader : choose(explorer, MOVE_PROPOSE);
    explorer->turns++;
    *proposed = chosen != NULL;
    if (!chosen)
        return true;
    bool ok = refining ? refine_next(search, chosen, affords_passes(explorer, chosen), error)
                       : proposals_next(search, chosen, error);
    requeue(explorer, chosen->shape_search);
    return ok;
}

// The vendor's heat is run early: its cost is then known, and the compilers work meanwhile.
static bool ask_vendor(Search *search, ShapeSearch *shape_search, Error *error) {
    if (shape_search->vendor_asked || !shape_search->best || !search->op->vendor)
        return true;
    shape_search->vendor_asked = true;
    VendorOffer offer;
    return search->options.source->vendor(search->options.source, STAGE_REPORT, shape_search->shape,
                                          &offer, error);
}

static bool run_next(Explorer *explorer, Error *error) {
    Trial *trial = NULL;
    if (!trials_run_next(explorer->search, &trial, error))
        return false;
    requeue(explorer, trial->kernel_search->shape_search);
    return ask_vendor(explorer->search, trial->kernel_search->shape_search, error);
}

// Anchors lie close together, so one's leader is often as good on the next. Each is tried on the
// shapes that follow its own, which needs no compiling.
static bool share_leaders(Explorer *explorer, Error *error) {
    Search *search = explorer->search;
    explorer->shared = true;
    for (size_t i = 0; i < search->shape_count; i++) {
        const Trial *leader = search->shapes[i].best;
        if (!leader || !entry_is_band(search->shapes[i].entry))
            continue;
        const KernelSearch *own = leader->kernel_search;
        for (size_t j = 0; j < own->followers.count && may_issue(search); j++) {
            KernelSearch *other = own->followers.items[j].kernel_search;
            Trial *trial = NULL;
            if (kernel_search_offers(other, &leader->candidate) &&
                !trial_issue(search, other, &leader->candidate, ISSUE_OPTIONAL, &trial, error))
                return false;
            requeue(explorer, other->shape_search);
        }
    }
    return true;
}

// Does the most useful next thing. Sets `over` when there is none, and none to wait for.
static bool step(Explorer *explorer, bool *over, Error *error) {
    enum {
        SPARE_JOBS = 2
    };
    static const double WAIT = 0.02;
    static const double SHARE_FROM = 0.6; // of the effort, which is before flags join in
    Search *search = explorer->search;
    bool acted = false;
    if (!trials_collect(search, 0, error) ||
        (!explorer->shared && effort_spent(explorer) >= SHARE_FROM &&
         !share_leaders(explorer, error)))
        return false;
    size_t ready = trials_ready(search);
    size_t cores = builds_cores(search->builds);
    bool room = builds_pending(search->builds) < cores + SPARE_JOBS && ready < cores;
    if (room && may_issue(search) &&
        (!propose_interior(explorer, &acted, error) ||
         (!acted && !propose(explorer, &acted, error))))
        return false;
    if (acted)
        return true;
    if (ready > 0)
        return run_next(explorer, error);
    if (may_issue(search) && !reuse(explorer, &acted, error))
        return false;
    if (acted)
        return true;
    if (trials_unfinished(search) > 0)
        return trials_collect(search, WAIT, error);
    Trial *trial = may_issue(search) ? trials_take_deferred(search) : NULL;
    *over = !trial;
    return *over || trial_issue(search, trial->kernel_search, &trial->candidate, ISSUE_OPTIONAL,
                                &trial, error);
}

// Each shortlist's head is required, since a default may be several times as slow. So is some trial
// on a shape without a default.
static bool issue_firsts(Search *search, Error *error) {
    for (size_t i = 0; i < search->kernel_searches.count; i++) {
        KernelSearch *kernel_search = search->kernel_searches.items[i];
        bool untried = kernel_search->shape_search->trials.count == 0;
        Point point;
        bool shortlisted = !kernel_search->best && may_issue(search) &&
                           proposals_shortlisted(kernel_search, &point);
        if (!shortlisted && !(untried && strategy_propose(kernel_search->strategy, &point)))
            continue;
        Candidate candidate = kernel_space_candidate(kernel_search->kernel_space, &point);
        Trial *trial = NULL;
        if (!trial_issue(search, kernel_search, &candidate, ISSUE_PROPOSED, &trial, error) ||
            !trial_issue(search, kernel_search, &candidate, ISSUE_REQUIRED, &trial, error))
            return false;
        if (trial)
            trial->vouched = true;
    }
    return true;
}

// Where all that ran has failed, the trials that were given up are required after all, one by one.
static bool rescue(Search *search, const ShapeSearch *shape_search, Error *error) {
    const Trials *trials = &shape_search->trials;
    for (size_t i = 0; i < trials->count && !shape_search->best && !search_stopped(search); i++) {
        Trial *trial = trials->items[i];
        if (!trial->result && (!trial_issue(search, trial->kernel_search, &trial->candidate,
                                            ISSUE_REQUIRED, &trial, error) ||
                               !trials_drain(search, 0, error)))
            return false;
    }
    return true;
}

// The winners of users' kernels are built again after the races, as many at once as there are
// cores.
static double rebuild_reserve(const Search *search, double budget) {
    static const double MOST_OF_BUDGET = 0.5;
    double winners =
        fmin((double)search->shape_count, (double)builds_usable(search->builds)->count);
    double turns = ceil(winners / (double)builds_cores(search->builds));
    return fmin(turns * builds_usual_seconds(search->builds), MOST_OF_BUDGET * fmax(budget, 0));
}

// It counts a head for each kernel search, and for each shape its default and one trial more.
static void note_if_starved(Search *search) {
    size_t open = 0;
    for (size_t i = 0; i < search->shape_count; i++)
        open += search->shapes[i].kernel_searches.count > 0;
    if (search->result->progress.trials < search->kernel_searches.count + 2 * open)
        search_note(search, "the budget left time for little more than each shape's first "
                            "candidates. Raise --budget to search for faster ones.");
}

bool explore(Search *search, Error *error) {
    Explorer explorer = {search, clock_now(), search->options.deadline,
                         .interiors = interiors_create(search->arena)};
    double end = search->options.deadline;
    double budget = end - explorer.started;
    double reviewed = 0;
    if (!issue_firsts(search, error) || !probes_start(search, error))
        return false;
    make_queues(&explorer);
    bool over = false;
    while (!over && !search_stopped(search)) {
        if (clock_now() > reviewed + search_review_interval(search)) {
            reviewed = clock_now();
            probes_report(search);
            search->options.deadline = end - rebuild_reserve(search, budget);
            explorer.deadline = search->options.deadline - finals_reserve(search, budget) -
                                max_variants_reserve(search, budget);
        }
        if (clock_now() >= explorer.deadline)
            break;
        if (!step(&explorer, &over, error))
            return false;
        search_progress(search);
    }
    if (!trials_drain(search, explorer.deadline, error))
        return false;
    if (!over && may_issue(search) && !search_stopped(search))
        note_if_starved(search);
    probes_report(search);
    for (size_t i = 0; i < search->shape_count; i++) {
        if (!rescue(search, &search->shapes[i], error))
            return false;
    }
    return true;
}
