#include "measure/benchmark.h"

#include <math.h>

#include "os/pages.h"
#include "os/system.h"
#include "runtime/device_memory.h"

enum { USUAL_LOADS = 6, FEWEST_LOADS = 3, FEWEST_RUNS = 6, MOST_RUNS = 10000 };
enum { RUNS_A_LOAD = 3 }; /* the fewest whose median ignores one disturbed run */

static const double loading_budget = 20;

typedef struct progress {
    hn_arena *arena;
    const hn_benchmark *benchmark;
    int load, loads;
    hn_timing *timings; /* by load, then by session */
    hn_benchmark_result *results;
} progress;

static void tick(void *user, double done)
{
    const progress *p = user;
    const hn_timing_options *outer = &p->benchmark->timing;
    if (outer->tick)
        outer->tick(outer->user, (p->load + done) / p->loads);
}

/* Every other load goes backwards, so that coming first in memory favours none. */
static hone_status open_all(progress *p, hn_arena *arena, hn_session **sessions,
                            hn_gpu_memory *growth, hone_error *err)
{
    const hn_benchmark *job = p->benchmark;
    for (size_t i = 0; i < job->count; i++) {
        size_t index = p->load % 2 ? job->count - 1 - i : i;
        tick(p, 0);
        hn_pages_trim();
        hn_gpu_memory gpu = hn_gpu_meter_read(job->timing.gpu);
        hone_status status = job->open(job->user, index, arena, &sessions[index], err);
        growth[index] = hn_gpu_growth_since(job->timing.gpu, gpu);
        p->results[index].unloadable = status != HONE_OK;
        HN_TRY(status);
    }
    hn_pages_trim();
    return HONE_OK;
}

static hn_timing_options share_of(progress *p)
{
    hn_timing_options options = p->benchmark->timing;
    options.iterations = (options.iterations + p->loads - 1 - p->load) / p->loads;
    options.budget = (options.budget > 0 ? options.budget : 2) / p->loads;
    options.fewest = p->loads > 1 ? RUNS_A_LOAD : FEWEST_RUNS;
    options.most = (options.most > 0 ? options.most : MOST_RUNS) / p->loads;
    options.settle = p->benchmark->count > 1;
    options.tick = tick;
    options.user = p;
    return options;
}

static hone_status run_load(progress *p, hn_arena *own, hone_error *err)
{
    const hn_benchmark *job = p->benchmark;
    hn_session **sessions = HN_ARRAY(own, hn_session *, job->count);
    hn_gpu_memory *growth = HN_ARRAY(own, hn_gpu_memory, job->count);
    double start = hn_wall_time();
    HN_TRY(open_all(p, own, sessions, growth, err));
    if (p->load == 0 && !job->loads && p->loads > FEWEST_LOADS)
        p->loads =
            (int)fmax(FEWEST_LOADS, fmin(p->loads, loading_budget / (hn_wall_time() - start)));
    hn_timing *timings = p->timings + (size_t)p->load * job->count;
    hone_status status =
        hn_sessions_time(p->arena, sessions, job->count, job->inputs, share_of(p), timings, err);
    for (size_t i = 0; i < job->count; i++) {
        timings[i].gpu_growth[HN_LOAD_STEP] = growth[i];
        p->results[i].timing.failed = timings[i].failed;
        p->results[i].threads = hn_session_threads(sessions[i]);
        p->results[i].device_memory = hn_session_device_memory(sessions[i]);
    }
    return status;
}

static const hn_timing *timing_of(const progress *p, int load, size_t index)
{
    return &p->timings[(size_t)load * p->benchmark->count + index];
}

/* Sets a field of `out` to its median over the loads. */
#define TAKE_MEDIAN(type, field)                                           \
    do {                                                                   \
        double values[HN_MOST_LOADS];                                      \
        for (int load = 0; load < p->loads; load++)                        \
            values[load] = (double)timing_of(p, load, index)->field;       \
        out->field = (type)hn_statistics_of(values, (size_t)p->loads).p50; \
    } while (0)

static void take_medians(const progress *p, size_t index, hn_timing *out)
{
    TAKE_MEDIAN(double, load.wall);
    TAKE_MEDIAN(double, load.cpu);
    TAKE_MEDIAN(uint64_t, load.memory);
    TAKE_MEDIAN(double, bind);
    TAKE_MEDIAN(double, bind_cpu);
    TAKE_MEDIAN(uint64_t, bind_memory);
    TAKE_MEDIAN(double, first_run);
    TAKE_MEDIAN(double, first_run_cpu);
    TAKE_MEDIAN(uint64_t, run_memory);
    TAKE_MEDIAN(uint64_t, later_memory);
}

static hn_gpu_memory median_gpu_growth(const progress *p, size_t index, hn_timed_step step)
{
    double dedicated[HN_MOST_LOADS], shared[HN_MOST_LOADS];
    for (int load = 0; load < p->loads; load++) {
        hn_gpu_memory growth = timing_of(p, load, index)->gpu_growth[step];
        if (!growth.known)
            return growth;
        dedicated[load] = (double)growth.dedicated;
        shared[load] = (double)growth.shared;
    }
    return (hn_gpu_memory){true, (uint64_t)hn_statistics_of(dedicated, (size_t)p->loads).p50,
                           (uint64_t)hn_statistics_of(shared, (size_t)p->loads).p50};
}

static void combine_loads(const progress *p, size_t index, hn_arena *arena,
                          hn_benchmark_result *out)
{
    hn_timing *all = &out->timing;
    take_medians(p, index, all);
    for (hn_timed_step step = 0; step < HN_TIMED_STEPS; step++)
        all->gpu_growth[step] = median_gpu_growth(p, index, step);
    out->loads = p->loads;
    for (int load = 0; load < p->loads; load++)
        out->ends[load] = all->iterations += timing_of(p, load, index)->iterations;
    double *wall = HN_ARRAY(arena, double, all->iterations);
    double *cpu = HN_ARRAY(arena, double, all->iterations);
    int busy_loads = 0;
    for (int load = 0; load < p->loads; load++) {
        const hn_timing *t = timing_of(p, load, index);
        size_t count = (size_t)t->iterations, first = (size_t)out->ends[load] - count;
        busy_loads += t->was_busy;
        memcpy(wall + first, t->runs, count * sizeof *wall);
        memcpy(cpu + first, t->cpu_runs, count * sizeof *cpu);
    }
    all->was_busy = 2 * busy_loads >= p->loads;
    all->runs = wall;
    all->cpu_runs = cpu;
    all->warmup = timing_of(p, 0, index)->warmup;
    all->wall = hn_statistics_of(wall, (size_t)all->iterations);
    all->cpu = hn_statistics_of(cpu, (size_t)all->iterations);
    all->throughput = all->wall.mean > 0 ? 1 / all->wall.mean : 0;
}

static int count_loads(const hn_benchmark *benchmark)
{
    int runs = benchmark->timing.iterations > 0 ? benchmark->timing.iterations : MOST_RUNS;
    if (benchmark->loads)
        return benchmark->loads < runs ? benchmark->loads : runs;
    if (benchmark->count == 1 || runs < FEWEST_RUNS)
        return 1;
    return (int)fmax(FEWEST_LOADS, fmin(USUAL_LOADS, (double)runs / RUNS_A_LOAD));
}

hone_status hn_benchmark_run(hn_arena *arena, const hn_benchmark *benchmark,
                             hn_benchmark_result *out, hone_error *err)
{
    int loads = count_loads(benchmark);
    memset(out, 0, benchmark->count * sizeof *out);
    hn_arena *scratch = hn_arena_new();
    progress p = {scratch,
                  benchmark,
                  0,
                  loads,
                  HN_ARRAY(scratch, hn_timing, (size_t)loads * benchmark->count),
                  out};
    hone_status status = HONE_OK;
    for (; p.load < p.loads && status == HONE_OK; p.load++) {
        hn_arena *own = hn_arena_new();
        status = run_load(&p, own, err);
        hn_arena_free(own);
    }
    for (size_t i = 0; i < benchmark->count && status == HONE_OK; i++)
        combine_loads(&p, i, arena, &out[i]);
    hn_arena_free(scratch);
    return status;
}

/* Student's t that 2.5% lie above. Past the table, its last entry errs on the wide side. */
static double students_t(int freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306,
                                   2.262,  2.228, 2.201, 2.179, 2.160, 2.145, 2.131};
    return table[(size_t)freedom < HN_COUNT(table) ? (size_t)freedom - 1 : HN_COUNT(table) - 1];
}

static hn_speedup across_loads(const hn_benchmark_result *before, const hn_benchmark_result *after)
{
    double logs[HN_MOST_LOADS];
    for (int load = 0, first = 0; load < after->loads; first = after->ends[load++])
        logs[load] = log(hn_speedup_of(before->timing.runs + first, after->timing.runs + first,
                                       (size_t)(after->ends[load] - first))
                             .median);
    hn_statistics spread = hn_statistics_of(logs, (size_t)after->loads);
    double reach = students_t(after->loads - 1) * spread.std / sqrt(after->loads);
    return (hn_speedup){exp(spread.mean), exp(spread.mean - reach), exp(spread.mean + reach)};
}

hn_speed_verdict hn_benchmark_compare(const hn_benchmark_result *before,
                                      const hn_benchmark_result *after, hn_speedup *speedup)
{
    int runs = after->timing.iterations;
    *speedup = hn_speedup_of(before->timing.runs, after->timing.runs, (size_t)runs);
    /* So that it agrees with the two times that are shown beside it. */
    if (after->timing.wall.p50 > 0)
        speedup->median = before->timing.wall.p50 / after->timing.wall.p50;
    speedup->low = fmin(speedup->low, speedup->median);
    speedup->high = fmax(speedup->high, speedup->median);
    /* A few loads may agree by chance, so the interval is never less than that of the runs. */
    if (after->loads > 1) {
        hn_speedup loads = across_loads(before, after);
        speedup->low = fmin(speedup->low, loads.low);
        speedup->high = fmax(speedup->high, loads.high);
    }
    double allowance = after->loads > 1 ? 1.01 : 1.05;
    speedup->low /= allowance;
    speedup->high *= allowance;
    if (runs < FEWEST_RUNS)
        return HN_TOO_FEW_RUNS;
    return speedup->low > 1 ? HN_FASTER : speedup->high < 1 ? HN_SLOWER : HN_NO_DIFFERENCE;
}
