#include "measure/timing.h"

#include <math.h>
#include <stdlib.h>

#include "os/system.h"

enum { FEWEST_ITERATIONS = 6, MOST_ITERATIONS = 10000, MOST_WARMUP = 10, RUNS_WITH_MEMORY = 3 };

static const double default_budget = 2, warmup_share = 0.1;
static const double first_look = 0.2, next_look = 0.05; /* whether it is clear, as shares of that */
static const double short_run = 0.005; /* in a longer one the caches hardly matter */

/* Waiting for a core shows in the figures from this share of the time, plus these seconds. */
static const double busy_share = 0.15, least_wait = 0.005;

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void hn_sort_numbers(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
}

static double percentile(const double *sorted, size_t count, double share)
{
    double rank = share * (double)(count - 1);
    size_t below = (size_t)rank, above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (rank - (double)below) * (sorted[above] - sorted[below]);
}

hn_statistics hn_statistics_of(const double *values, size_t count)
{
    hn_arena *scratch = hn_arena_new();
    double *sorted = HN_COPY(scratch, double, values, count), sum = 0, squares = 0;
    hn_sort_numbers(sorted, count);
    for (size_t i = 0; i < count; i++)
        sum += sorted[i];
    double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (sorted[i] - mean) * (sorted[i] - mean);
    hn_statistics result = {
        .mean = mean,
        .min = sorted[0],
        .max = sorted[count - 1],
        .std = count > 1 ? sqrt(squares / (double)(count - 1)) : 0,
        .p50 = percentile(sorted, count, 0.50),
        .p90 = percentile(sorted, count, 0.90),
        .p95 = percentile(sorted, count, 0.95),
        .p99 = percentile(sorted, count, 0.99),
    };
    hn_arena_free(scratch);
    return result;
}

/* How many values at each end lie outside the median's interval. The number of values below the
 * true median is binomial whatever their distribution, and each tail may hold 2.5%. */
static size_t outside_interval(size_t count)
{
    double log_chance = -(double)count * log(2), tail = exp(log_chance);
    size_t outside = 0;
    for (; outside < count / 2; outside++) {
        log_chance += log((double)(count - outside) / (double)(outside + 1));
        tail += exp(log_chance);
        if (tail > 0.025)
            break;
    }
    return outside;
}

hn_speedup hn_speedup_of(const double *before, const double *after, size_t count)
{
    hn_arena *scratch = hn_arena_new();
    double *ratios = HN_ARRAY(scratch, double, count);
    for (size_t i = 0; i < count; i++)
        ratios[i] = after[i] > 0 ? before[i] / after[i] : 1;
    hn_sort_numbers(ratios, count);
    size_t outside = outside_interval(count);
    hn_speedup result = {percentile(ratios, count, 0.5), ratios[outside],
                         ratios[count - 1 - outside]};
    hn_arena_free(scratch);
    return result;
}

typedef struct {
    hn_binding *binding;
    HN_VEC(double) wall, cpu;
    hn_timing *timing;
} timed_session;

typedef struct {
    hn_arena *arena;
    timed_session *timed;
    size_t count;
    hn_timing_options options;
} timer;

static uint64_t growth_since(uint64_t before)
{
    uint64_t now = hn_resident_memory();
    return now > before ? now - before : 0;
}

static hone_status run_once(const timed_session *one, hone_error *err)
{
    hone_status status = hn_binding_run(one->binding, err);
    one->timing->failed = status != HONE_OK;
    return status;
}

static hone_status run_timed(const timer *t, timed_session *one, hone_error *err)
{
    double cpu = hn_cpu_time(), start = hn_wall_time();
    HN_TRY(run_once(one, err));
    double wall = hn_wall_time() - start;
    cpu = hn_cpu_time() - cpu;
    HN_PUSH(t->arena, one->wall, t->options.cpu_clock && cpu > 0 ? fmin(cpu, wall) : wall);
    HN_PUSH(t->arena, one->cpu, cpu);
    return HONE_OK;
}

/* A session sets its memory up in its first few runs. Asking after every run would disturb them. */
static hone_status take_turn(const timer *t, timed_session *one, bool counts, hone_error *err)
{
    bool is_early = one->wall.count <= RUNS_WITH_MEMORY;
    hn_gpu_meter *meter = is_early ? t->options.gpu : NULL;
    hn_gpu_memory gpu = hn_gpu_meter_read(meter);
    uint64_t memory = is_early ? hn_resident_memory() : 0;
    if (counts && t->options.settle && one->wall.items[one->wall.count - 1] < short_run)
        HN_TRY(run_once(one, err));
    HN_TRY(run_timed(t, one, err));
    if (is_early) {
        one->timing->later_memory += growth_since(memory);
        hn_gpu_memory *sum = &one->timing->gpu_growth[HN_LATER_STEP];
        *sum = hn_gpu_sum(*sum, hn_gpu_growth_since(meter, gpu));
    }
    return HONE_OK;
}

/* Of each session over each earlier one, in the last `rounds`. A large gain need not be known as
 * closely. */
static bool speedups_are_clear(const timer *t, size_t rounds)
{
    const double narrow = 1.04, wide = 1.1, large_gain = 1.4;
    size_t first = t->timed->wall.count - rounds;
    for (size_t i = 1; i < t->count; i++) {
        for (size_t k = 0; k < i; k++) {
            hn_speedup found = hn_speedup_of(t->timed[k].wall.items + first,
                                             t->timed[i].wall.items + first, rounds);
            if (found.high > found.low * (found.low > large_gain ? wide : narrow))
                return false;
        }
    }
    return true;
}

/* Each session runs once a round. The order is reversed every round, so that none always finds the
 * caches as another left them. */
static hone_status run_rounds(const timer *t, int fewest, int most, double seconds, bool counts,
                              int *rounds, hone_error *err)
{
    double start = hn_wall_time(), deadline = start + seconds, look = start + first_look * seconds;
    for (*rounds = 0; *rounds < fewest || (*rounds < most && hn_wall_time() < deadline);
         ++*rounds) {
        if (counts && t->options.ends_when_clear && *rounds >= FEWEST_ITERATIONS &&
            *rounds >= fewest && hn_wall_time() > look) {
            if (speedups_are_clear(t, (size_t)*rounds))
                break;
            look = hn_wall_time() + next_look * seconds;
        }
        if (t->options.tick) {
            double by_time = fmax((hn_wall_time() - start) / seconds, (double)*rounds / most);
            double by_count = *rounds < fewest ? (double)*rounds / fewest : 1;
            t->options.tick(t->options.user, counts ? fmin(by_time, by_count) : 0);
        }
        for (size_t i = 0; i < t->count; i++) {
            size_t turn = *rounds % 2 ? t->count - 1 - i : i;
            HN_TRY(take_turn(t, &t->timed[turn], counts, err));
        }
    }
    return HONE_OK;
}

static hone_status bind_and_run(const timer *t, size_t index, hn_session *session,
                                const hn_record *inputs, hn_timing *out, hone_error *err)
{
    timed_session *one = &t->timed[index];
    one->timing = out;
    *out = (hn_timing){.load = hn_session_load_cost(session), .failed = true};
    hn_gpu_memory gpu = hn_gpu_meter_read(t->options.gpu);
    uint64_t memory = hn_resident_memory();
    double cpu = hn_cpu_time(), start = hn_wall_time();
    HN_TRY(hn_session_bind(session, inputs, t->arena, &one->binding, err));
    out->bind = hn_wall_time() - start;
    out->bind_cpu = hn_cpu_time() - cpu;
    out->bind_memory = growth_since(memory);
    out->gpu_growth[HN_BIND_STEP] = hn_gpu_growth_since(t->options.gpu, gpu);
    gpu = hn_gpu_meter_read(t->options.gpu);
    memory = hn_resident_memory();
    HN_TRY(run_timed(t, one, err));
    out->first_run = one->wall.items[0];
    out->first_run_cpu = one->cpu.items[0];
    out->run_memory = growth_since(memory);
    out->gpu_growth[HN_FIRST_RUN_STEP] = hn_gpu_growth_since(t->options.gpu, gpu);
    out->gpu_growth[HN_LATER_STEP].known = gpu.known;
    return HONE_OK;
}

/* The first run of each has been made. It counts as warm-up, or as an iteration if none is wanted.
 */
static hone_status warm_up_and_time(const timer *t, int *warmup, int *iterations, hone_error *err)
{
    hn_timing_options options = t->options;
    double budget = options.budget > 0 ? options.budget : default_budget;
    double share = options.ends_when_clear ? first_look * warmup_share : warmup_share;
    bool automatic = options.warmup < 0;
    int done = options.warmup == 0, fewest = automatic ? 0 : options.warmup - 1;
    HN_TRY(run_rounds(t, fewest, automatic ? MOST_WARMUP - 1 : fewest, budget * share, false,
                      warmup, err));
    *warmup += !done;

    bool given = options.iterations > 0;
    fewest = options.fewest > 0 ? options.fewest : FEWEST_ITERATIONS;
    int most = options.most > 0 ? options.most : MOST_ITERATIONS;
    HN_TRY(run_rounds(t, (given ? options.iterations : fewest) - done,
                      (given ? options.iterations : most) - done, budget, true, iterations, err));
    *iterations += done;
    return HONE_OK;
}

static hone_status time_all(const timer *t, hn_session *const *sessions, const hn_record *inputs,
                            hn_arena *arena, hn_timing *out, hone_error *err)
{
    memset(out, 0, t->count * sizeof *out);
    for (size_t i = 0; i < t->count; i++)
        HN_TRY(bind_and_run(t, i, sessions[i], inputs, &out[i], err));
    int warmup, iterations;
    double waited = hn_waiting_time(), worked = hn_cpu_time();
    HN_TRY(warm_up_and_time(t, &warmup, &iterations, err));
    bool was_busy = hn_waiting_time() - waited > busy_share * (hn_cpu_time() - worked) + least_wait;
    for (size_t i = 0; i < t->count; i++) {
        const timed_session *one = &t->timed[i];
        hn_timing *timing = &out[i];
        timing->was_busy = was_busy;
        timing->warmup = warmup;
        timing->iterations = iterations;
        timing->runs = HN_COPY(arena, double, one->wall.items + warmup, iterations);
        timing->cpu_runs = HN_COPY(arena, double, one->cpu.items + warmup, iterations);
        timing->wall = hn_statistics_of(timing->runs, (size_t)iterations);
        timing->cpu = hn_statistics_of(timing->cpu_runs, (size_t)iterations);
        timing->throughput = timing->wall.mean > 0 ? 1 / timing->wall.mean : 0;
    }
    return HONE_OK;
}

hone_status hn_sessions_time(hn_arena *arena, hn_session *const *sessions, size_t count,
                             const hn_record *inputs, hn_timing_options options, hn_timing *out,
                             hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    timer t = {scratch, HN_ARRAY(scratch, timed_session, count), count, options};
    hone_status status = time_all(&t, sessions, inputs, arena, out, err);
    hn_arena_free(scratch);
    return status;
}
