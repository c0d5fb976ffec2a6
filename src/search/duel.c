#include "search/duel.h"

#include <math.h>

#include "os/system.h"

enum { FEWEST_ROUNDS = 6, USUAL_ROUNDS = 9, MOST_ROUNDS = 48 };

/* In seconds. A turn is long enough for a small model to have its caches to itself. */
static const double shortest_turn = 0.002, longest_bout = 0.6;

/* In seconds. So small a gain is lost in the cost of a call. */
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

static bool is_over(hn_speedup so_far, size_t rounds, double seconds, double lead)
{
    const double rout = 1.3; /* which three rounds are enough to see */
    if (rounds < FEWEST_ROUNDS)
        return rounds >= FEWEST_ROUNDS / 2 && (so_far.low > rout || so_far.high < 1 / rout);
    return hn_bout_is_settled(so_far, lead) || rounds == MOST_ROUNDS ||
           (rounds >= USUAL_ROUNDS && seconds > longest_bout);
}

static bool fight(hn_search_state *s, hn_arena *scratch, side *sides, double lead, hn_speedup *out)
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
        *out = hn_bout_speedup(sides[0].turns, sides[1].turns, ++rounds);
    } while (rounds != (size_t)s->bed->iterations && hn_search_goes_on(s) &&
             !is_over(*out, rounds, hn_wall_time() - start, lead));
    for (size_t i = 0; i < 2; i++)
        sides[i].candidate->latency[phase] = hn_statistics_of(sides[i].turns, rounds).p50;
    return true;
}

/* *ratio stays NaN if either fails. */
static bool duel(hn_search_state *s, hn_candidate *holder, hn_candidate *challenger,
                 hn_timed_phase phase, double lead, double *ratio)
{
    hn_speedup bouts[HN_MOST_BOUTS];
    size_t count = 0;
    hn_duel_state state = HN_DUEL_OPEN;
    *ratio = NAN;
    while (state == HN_DUEL_OPEN && (count == 0 || hn_search_goes_on(s))) {
        if (count) {
            hn_candidate_unload(holder);
            hn_candidate_unload(challenger);
        }
        side sides[] = {{holder, .phase = phase}, {challenger, .phase = phase}};
        hn_arena *scratch = hn_arena_new();
        bool ran = !challenger->problem && fight(s, scratch, sides, lead, &bouts[count++]);
        hn_arena_free(scratch);
        if (!ran)
            return holder->problem && !challenger->problem;
        state = hn_duel_decide(bouts, count, lead + unnoticed / challenger->latency[phase]);
    }
    *ratio = hn_duel_ratio(bouts, count);
    hn_log(s->bed->logger, HONE_LOG_DEBUG, "search", "%s runs%s at %.3f times the speed of %s",
           challenger->name, phase == HN_PROMPT_PHASE ? " a prompt" : "", *ratio, holder->name);
    return state == HN_DUEL_WON;
}

bool hn_duel(hn_search_state *s, hn_candidate *holder, hn_candidate *challenger, double lead)
{
    double ratio;
    bool won = duel(s, holder, challenger, HN_MAIN_PHASE, lead, &ratio);
    if (isnan(challenger->time))
        challenger->time = holder->time / ratio;
    else if (isnan(holder->time))
        holder->time = challenger->time * ratio;
    return won;
}

void hn_candidate_time(hn_search_state *s, hn_candidate *candidate)
{
    if (candidate && s->timed)
        (void)hn_duel(s, s->input, candidate, HN_LEAD_LOSSY);
}

bool hn_lags_at_prompt(hn_search_state *s, hn_candidate *candidate)
{
    double ratio;
    if (s->bed->phases.count <= HN_PROMPT_PHASE || candidate == s->input)
        return false;
    bool beaten = duel(s, candidate, s->input, HN_PROMPT_PHASE, HN_LEAD_INPUT, &ratio);
    /* A lossy model does not get the benefit of the doubt. */
    if (!beaten && (hn_is_float(candidate) || !(ratio > HN_LEAD_INPUT)))
        return false;
    candidate->lags = true;
    candidate->outcome = "slower than the input at prompts";
    return true;
}
