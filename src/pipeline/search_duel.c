#include "pipeline/search_duel.h"

#include <math.h>

#include "base/system.h"
#include "pipeline/search_decide.h"

enum { FEWEST_ROUNDS = 6, USUAL_ROUNDS = 9, MOST_ROUNDS = 48 };

/* In seconds. A turn is long enough for a small model to have its caches to itself. */
static const double shortest_turn = 0.002, longest_bout = 0.6;

/* In seconds. So small a gain is lost in the cost of a call. */
static const double unnoticed = 2e-6;

typedef struct side {
    hn_trial *trial;
    hn_binding *binding;
    double turns[MOST_ROUNDS];
} side;

/* One thread's CPU time leaves out whatever else the machine does. */
static bool counts_cpu_time(const hn_seeker *s, const hn_trial *trial)
{
    return !s->judge->candidates.provider.name && hn_session_threads(trial->session) == 1;
}

static bool take_turn(hn_seeker *s, const side *one, int runs, double *seconds)
{
    hone_error why;
    double wall = hn_wall_time(), cpu = hn_cpu_time();
    for (int i = 0; i < runs; i++) {
        if (hn_binding_run(one->binding, &why) != HONE_OK) {
            hn_trial_fail(s, one->trial, why.message);
            return false;
        }
    }
    cpu = hn_cpu_time() - cpu;
    wall = hn_wall_time() - wall;
    *seconds = (cpu > 0 && counts_cpu_time(s, one->trial) ? fmin(cpu, wall) : wall) / runs;
    return true;
}

/* The runtime lays out its memory in the first run, and takes it in the second. */
static bool warm_up(hn_seeker *s, hn_arena *scratch, side *one)
{
    hone_error why;
    if (!hn_trial_load(s, one->trial))
        return false;
    if (hn_session_bind(one->trial->session, &s->inputs, scratch, &one->binding, &why) != HONE_OK) {
        hn_trial_fail(s, one->trial, why.message);
        return false;
    }
    for (; one->trial->warm_runs < 2; one->trial->warm_runs++) {
        if (!take_turn(s, one, 1, &one->trial->latency))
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

static bool fight(hn_seeker *s, hn_arena *scratch, side *sides, double lead, hn_speedup *out)
{
    if (!warm_up(s, scratch, &sides[0]) || !warm_up(s, scratch, &sides[1]))
        return false;
    double slower = fmax(1e-6, fmax(sides[0].trial->latency, sides[1].trial->latency));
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
    } while (rounds != (size_t)s->options->iterations &&
             !is_over(*out, rounds, hn_wall_time() - start, lead));
    for (size_t i = 0; i < 2; i++)
        sides[i].trial->latency = hn_statistics_of(sides[i].turns, rounds).p50;
    return true;
}

static bool run_bout(hn_seeker *s, hn_trial *first, hn_trial *second, double lead, hn_speedup *out)
{
    hn_arena *scratch = hn_arena_new();
    side sides[] = {{.trial = first}, {.trial = second}};
    bool finished = fight(s, scratch, sides, lead, out);
    hn_arena_free(scratch);
    return finished;
}

bool hn_duel(hn_seeker *s, hn_trial *holder, hn_trial *challenger, double lead)
{
    hn_speedup bouts[HN_MOST_BOUTS];
    size_t count = 0;
    hn_duel_state state = HN_DUEL_OPEN;
    while (state == HN_DUEL_OPEN) {
        if (count && !hn_seeker_goes_on(s))
            break;
        if (count) {
            hn_trial_unload(holder);
            hn_trial_unload(challenger);
        }
        if (challenger->problem || !run_bout(s, holder, challenger, lead, &bouts[count++]))
            return holder->problem && !challenger->problem;
        state = hn_duel_decide(bouts, count, lead + unnoticed / challenger->latency);
    }
    double ratio = hn_duel_ratio(bouts, count);
    if (isnan(challenger->time))
        challenger->time = holder->time / ratio;
    else if (isnan(holder->time))
        holder->time = challenger->time * ratio;
    hn_log(&s->options->logger, HONE_LOG_DEBUG, "search",
           "%s runs at %.3f times the speed of %s, in %zu bout%s", challenger->name, ratio,
           holder->name, count, count == 1 ? "" : "s");
    return state == HN_DUEL_WON;
}
