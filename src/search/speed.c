/* Which of two candidates is faster. */
#include <math.h>

#include "os/system.h"
#include "search/steps.h"

/* In seconds. A turn is long enough for a small model to have its caches to itself. */
static const double shortest_turn = 0.002;

/* In seconds. A smaller gain is nothing beside the cost of a call. */
static const double unnoticed = 2e-6;

typedef struct side {
    hn_candidate *candidate;
    hn_timed_phase phase;
    hn_binding *binding;
    double turns[HN_MOST_ROUNDS];
} side;

static bool take_turn(hn_search_state *s, const side *one, int runs, double *seconds)
{
    hone_error why;
    double wall = hn_wall_time(), cpu = hn_cpu_time();
    for (int i = 0; i < runs; i++) {
        if (hn_binding_run(one->binding, &why) != HONE_OK) {
            hn_candidate_fail(s, one->candidate, why.message);
            return false;
        }
    }
    cpu = hn_cpu_time() - cpu;
    wall = hn_wall_time() - wall;
    *seconds =
        (cpu > 0 && hn_testbed_counts_cpu_time(s->bed, one->candidate->session) ? fmin(cpu, wall)
                                                                                : wall) /
        runs;
    return true;
}

/* The runtime lays out its memory in the first run, and takes it in the second. */
static bool warm_up(hn_search_state *s, hn_arena *scratch, side *one)
{
    hone_error why;
    if (!hn_candidate_load(s, one->candidate))
        return false;
    if (hn_session_bind(one->candidate->session, &s->bed->phases.inputs[one->phase], scratch,
                        &one->binding, &why) != HONE_OK) {
        hn_candidate_fail(s, one->candidate, why.message);
        return false;
    }
    for (; one->candidate->warm_runs[one->phase] < 2; one->candidate->warm_runs[one->phase]++) {
        if (!take_turn(s, one, 1, &one->candidate->latency[one->phase]))
            return false;
    }
    return true;
}

static bool time_in_turns(hn_search_state *s, hn_arena *scratch, side *sides, double least_gain,
                          bool is_repeat, hn_speedup *out)
{
    if (!warm_up(s, scratch, &sides[0]) || !warm_up(s, scratch, &sides[1]))
        return false;
    hn_timed_phase phase = sides->phase;
    double slower =
        fmax(1e-6, fmax(sides[0].candidate->latency[phase], sides[1].candidate->latency[phase]));
    int runs = (int)ceil(shortest_turn / slower);
    double start = hn_wall_time();
    double haste = is_repeat ? 4 : 1; /* as the mean of all the timings decides */
    size_t rounds = 0;
    do {
        for (size_t i = 0; i < 2; i++) {
            side *one = &sides[(i + rounds) % 2];
            if (!take_turn(s, one, runs, &one->turns[rounds]))
                return false;
        }
        *out = hn_speedup_of_turns(sides[0].turns, sides[1].turns, ++rounds);
    } while (rounds != (size_t)s->bed->iterations && hn_search_goes_on(s) &&
             !hn_timing_is_over(*out, rounds, (hn_wall_time() - start) * haste, least_gain));
    for (size_t i = 0; i < 2; i++)
        sides[i].candidate->latency[phase] = hn_statistics_of(sides[i].turns, rounds).p50;
    return true;
}

/* The outcome of timing two candidates. */
enum { RATIO, GAINS, CURRENT_LATENCY, OTHER_LATENCY, FIGURES };

typedef struct question {
    hn_timed_phase phase;
    double least_gain;
    size_t most_timings;
} question;

/* False if either candidate fails. */
static bool time_both(hn_search_state *s, hn_candidate *other, hn_candidate *current, question q,
                      double *figures)
{
    hn_speedup timings[HN_MOST_TIMINGS];
    size_t count = 0;
    hn_speed_decision state = HN_SPEED_UNDECIDED;
    while (state == HN_SPEED_UNDECIDED && count < q.most_timings &&
           (count == 0 || hn_search_goes_on(s))) {
        if (count) {
            hn_candidate_unload(current);
            hn_candidate_unload(other);
        }
        side sides[] = {{current, .phase = q.phase}, {other, .phase = q.phase}};
        hn_arena *scratch = hn_arena_new();
        bool ran = time_in_turns(s, scratch, sides, q.least_gain, count > 0, &timings[count]);
        count++;
        hn_arena_free(scratch);
        if (!ran)
            return false;
        state = hn_decide_speed(timings, count, q.least_gain + unnoticed / other->latency[q.phase]);
    }
    hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "timed in %zu pairs of sessions", count);
    figures[RATIO] = hn_mean_speedup(timings, count);
    figures[GAINS] = state == HN_SPEED_GAINS;
    figures[CURRENT_LATENCY] = current->latency[q.phase];
    figures[OTHER_LATENCY] = other->latency[q.phase];
    return true;
}

/* *ratio stays NaN if either fails. */
static bool compare_speeds(hn_search_state *s, hn_candidate *other, hn_candidate *current,
                           question q, double *ratio)
{
    *ratio = NAN;
    if (other->problem || current->problem)
        return !other->problem;
    if (other->hash == current->hash) {
        *ratio = 1;
        return false;
    }
    const uint64_t parts[] = {other->hash, current->hash, q.phase, q.most_timings,
                              (uint64_t)(1000 * q.least_gain)};
    uint64_t key = hn_hash(parts, sizeof parts, 0);
    double figures[FIGURES];
    if (!hn_recall_numbers(s->bed->measurements, key, figures, FIGURES)) {
        if (!time_both(s, other, current, q, figures))
            return !other->problem;
        if (!s->found->cut_short)
            hn_remember_numbers(s->bed->measurements, key, figures, FIGURES);
    }
    *ratio = figures[RATIO];
    current->latency[q.phase] = figures[CURRENT_LATENCY];
    other->latency[q.phase] = figures[OTHER_LATENCY];
    hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "%s runs%s at %.3f times the speed of %s",
           other->name, q.phase == HN_PROMPT_PHASE ? " a prompt" : "", *ratio, current->name);
    return figures[GAINS] > 0;
}

static bool compare_times(hn_search_state *s, hn_candidate *other, hn_candidate *current,
                          question q)
{
    double ratio;
    bool faster = compare_speeds(s, other, current, q, &ratio);
    if (isnan(other->time))
        other->time = current->time / ratio;
    else if (isnan(current->time))
        current->time = other->time * ratio;
    return faster;
}

bool hn_is_faster(hn_search_state *s, hn_candidate *other, hn_candidate *current, double least_gain)
{
    return compare_times(s, other, current, (question){HN_MAIN_PHASE, least_gain, HN_MOST_TIMINGS});
}

/* One timing will do, since candidates that come close are timed side by side later. */
void hn_candidate_time(hn_search_state *s, hn_candidate *candidate)
{
    if (candidate && s->timed && isnan(candidate->time))
        (void)compare_times(s, candidate, s->input, (question){HN_MAIN_PHASE, HN_GAIN_LOSSY, 1});
}

bool hn_is_slower_at_prompt(hn_search_state *s, hn_candidate *candidate)
{
    double ratio;
    if (s->bed->phases.count <= HN_PROMPT_PHASE || candidate == s->input)
        return false;
    question q = {HN_PROMPT_PHASE, HN_GAIN_INPUT, HN_MOST_TIMINGS};
    bool input_is_faster = compare_speeds(s, s->input, candidate, q, &ratio);
    /* A lossy model counts as slower even if the timings are not clear. */
    if (!input_is_faster && (hn_is_float(candidate) || !(ratio > HN_GAIN_INPUT)))
        return false;
    candidate->is_slower = true;
    candidate->outcome = "slower than the input at prompts";
    return true;
}
