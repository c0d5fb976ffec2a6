/* Which of two candidates is faster. */
#include <math.h>

#include "os/system.h"
#include "search/steps.h"

enum { FEWEST_ROUNDS = 6, USUAL_ROUNDS = 9, MOST_ROUNDS = 48 };

/* In seconds. A turn is long enough for a small model to have its caches to itself. */
static const double shortest_turn = 0.002, longest_timing = 0.6;

/* In seconds. A smaller gain is nothing beside the cost of a call. */
static const double unnoticed = 2e-6;

typedef struct side {
    hn_candidate *candidate;
    hn_timed_phase phase;
    hn_binding *binding;
    double turns[MOST_ROUNDS];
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

static bool is_over(hn_speedup so_far, size_t rounds, double seconds, double least_gain)
{
    const double obvious_gain = 1.3; /* which three rounds are enough to see */
    if (rounds < FEWEST_ROUNDS)
        return rounds >= FEWEST_ROUNDS / 2 &&
               (so_far.low > obvious_gain || so_far.high < 1 / obvious_gain);
    return hn_timing_is_settled(so_far, least_gain) || rounds == MOST_ROUNDS ||
           (rounds >= USUAL_ROUNDS && seconds > longest_timing);
}

static bool time_in_turns(hn_search_state *s, hn_arena *scratch, side *sides, double least_gain,
                          hn_speedup *out)
{
    if (!warm_up(s, scratch, &sides[0]) || !warm_up(s, scratch, &sides[1]))
        return false;
    hn_timed_phase phase = sides->phase;
    double slower =
        fmax(1e-6, fmax(sides[0].candidate->latency[phase], sides[1].candidate->latency[phase]));
    int runs = (int)ceil(shortest_turn / slower);
    double start = hn_wall_time();
    size_t rounds = 0;
    do {
        for (size_t i = 0; i < 2; i++) {
            side *one = &sides[(i + rounds) % 2];
            if (!take_turn(s, one, runs, &one->turns[rounds]))
                return false;
        }
        *out = hn_speedup_of_turns(sides[0].turns, sides[1].turns, ++rounds);
    } while (rounds != (size_t)s->bed->iterations && hn_search_goes_on(s) &&
             !is_over(*out, rounds, hn_wall_time() - start, least_gain));
    for (size_t i = 0; i < 2; i++)
        sides[i].candidate->latency[phase] = hn_statistics_of(sides[i].turns, rounds).p50;
    return true;
}

/* *ratio stays NaN if either fails. */
static bool compare_speeds(hn_search_state *s, hn_candidate *other, hn_candidate *current,
                           hn_timed_phase phase, double least_gain, double *ratio)
{
    hn_speedup timings[HN_MOST_TIMINGS];
    size_t count = 0;
    hn_speed_decision state = HN_SPEED_UNDECIDED;
    *ratio = NAN;
    while (state == HN_SPEED_UNDECIDED && (count == 0 || hn_search_goes_on(s))) {
        if (count) {
            hn_candidate_unload(current);
            hn_candidate_unload(other);
        }
        side sides[] = {{current, .phase = phase}, {other, .phase = phase}};
        hn_arena *scratch = hn_arena_new();
        bool ran =
            !other->problem && time_in_turns(s, scratch, sides, least_gain, &timings[count++]);
        hn_arena_free(scratch);
        if (!ran)
            return current->problem && !other->problem;
        state = hn_decide_speed(timings, count, least_gain + unnoticed / other->latency[phase]);
    }
    *ratio = hn_mean_speedup(timings, count);
    hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "%s runs%s at %.3f times the speed of %s",
           other->name, phase == HN_PROMPT_PHASE ? " a prompt" : "", *ratio, current->name);
    return state == HN_SPEED_GAINS;
}

bool hn_is_faster(hn_search_state *s, hn_candidate *other, hn_candidate *current, double least_gain)
{
    double ratio;
    bool faster = compare_speeds(s, other, current, HN_MAIN_PHASE, least_gain, &ratio);
    if (isnan(other->time))
        other->time = current->time / ratio;
    else if (isnan(current->time))
        current->time = other->time * ratio;
    return faster;
}

void hn_candidate_time(hn_search_state *s, hn_candidate *candidate)
{
    if (candidate && s->timed)
        (void)hn_is_faster(s, candidate, s->input, HN_GAIN_LOSSY);
}

bool hn_is_slower_at_prompt(hn_search_state *s, hn_candidate *candidate)
{
    double ratio;
    if (s->bed->phases.count <= HN_PROMPT_PHASE || candidate == s->input)
        return false;
    bool input_is_faster =
        compare_speeds(s, s->input, candidate, HN_PROMPT_PHASE, HN_GAIN_INPUT, &ratio);
    /* A lossy model counts as slower even if the timings are not clear. */
    if (!input_is_faster && (hn_is_float(candidate) || !(ratio > HN_GAIN_INPUT)))
        return false;
    candidate->is_slower = true;
    candidate->outcome = "slower than the input at prompts";
    return true;
}
