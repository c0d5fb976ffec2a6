#include "build/figures.h"

#include <math.h>

#include "commands/common/json.h"

void hn_put_optimization(json_t *record, const hn_optimization *optimization)
{
    hn_put_rules(record, optimization->rules, NULL);
    hn_put_left_out(record, &optimization->verification);
    hn_put_string(record, "verification", hn_verification_names[optimization->verification.status]);
    hn_put_bool(record, "unfinished", optimization->verification.unfinished);
    hn_put_int(record, "rounds", optimization->rounds);
}

static void put_verdict(json_t *record, const hn_testbed *bed, const hn_verdict *verdict)
{
    hn_judgement judgement = hn_testbed_judgement(bed, verdict);
    hn_put_judgement(record, "comparison", &judgement);
}

static void put_speed(json_t *record, const hn_speed *speed, hn_stage stage)
{
    hn_put_timing(record, &speed->timing);
    if (stage != HN_ORIGINAL)
        hn_put_speedup(record, "speedup", speed->speedup, speed->verdict);
}

void hn_put_stage_figures(json_t *record, const hn_testbed *bed, const hn_measured *measured,
                          hn_stage stage)
{
    const hn_stage_figures *figures = &measured->stages[stage];
    if (measured->compared && stage != HN_ORIGINAL)
        put_verdict(record, bed, &figures->verdict);
    if (measured->timed)
        put_speed(record, &figures->speeds[HN_MAIN_PHASE], stage);
    if (measured->timed && bed->phases.count > HN_PROMPT_PHASE)
        put_speed(hn_put_object(record, "prompt"), &figures->speeds[HN_PROMPT_PHASE], stage);
}

void hn_put_timing_conditions(json_t *record, const hn_testbed *bed, const hn_measured *measured)
{
    if (!measured->timed)
        return;
    hn_put_int(record, "threads", measured->threads);
    hn_put_inputs(record, &bed->phases.inputs[HN_MAIN_PHASE]);
    if (bed->phases.count > HN_PROMPT_PHASE)
        hn_put_inputs(hn_put_object(record, "prompt"), &bed->phases.inputs[HN_PROMPT_PHASE]);
    hn_put_strings(record, "guessed", bed->phases.guessed);
    hn_put_string(record, "clock", measured->cpu_clock ? "cpu" : "wall");
    hn_put_bool(record, "busy", measured->was_busy);
}

static void put_candidate(json_t *row, const hn_testbed *bed, const hn_search_result *found,
                          const hn_candidate *candidate)
{
    hn_put_string(row, "name", candidate->name);
    hn_put_string(row, "precision", hn_precision_names[candidate->plan.precision]);
    hn_put_bool(row, "chosen", candidate == found->chosen);
    hn_put_string(row, "outcome", candidate->outcome);
    hn_put_string(row, "problem", candidate->problem);
    if (candidate->bytes) {
        hn_put_int(row, "nodes", (int64_t)candidate->nodes);
        hn_put_int(row, "bytes", (int64_t)candidate->bytes);
    }
    if (candidate->judged && candidate->verdict.samples) {
        put_verdict(row, bed, &candidate->verdict);
        hn_put_real(row, "budget_used", candidate->verdict.with_margin);
    }
    if (found->measured.timed && !isnan(candidate->time)) {
        double original = found->measured.stages[HN_ORIGINAL].speeds[HN_MAIN_PHASE].timing.wall.p50;
        hn_put_real(hn_put_object(row, "latency_ms"), "p50", 1000 * candidate->time * original);
        hn_put_real(hn_put_object(row, "speedup"), "median", 1 / candidate->time);
    }
    hn_put_strings(row, "kept_in_float", candidate->plan.kept);
    hn_put_strings(row, "wide_nodes", candidate->plan.wide);
}

void hn_put_candidates(json_t *record, const hn_testbed *bed, const hn_search_result *found)
{
    json_t *candidates = hn_put_array(record, "candidates");
    for (size_t i = 0; i < found->candidates.count; i++)
        put_candidate(hn_put_object(candidates, NULL), bed, found, found->candidates.items[i]);
}

void hn_put_search(json_t *record, const hn_testbed *bed, const hn_search_result *found)
{
    hn_put_candidates(record, bed, found);
    json_t *skipped = hn_put_array(record, "skipped");
    for (size_t i = 0; i < found->skipped.count; i++) {
        json_t *entry = hn_put_object(skipped, NULL);
        hn_put_string(entry, "name", hn_precision_words(found->skipped.items[i].precision));
        hn_put_string(entry, "reason", found->skipped.items[i].reason);
    }
    hn_put_shared(record, "next", NULL);
    if (found->next) {
        json_t *next = hn_put_object(record, "next");
        hn_put_string(next, "name", found->next->name);
        hn_put_string(next, "flags", found->next_flags);
        hn_put_string(next, "summary", found->next_words);
    }
    hn_put_bool(record, "timed", bed->phases.count > 0);
    hn_put_bool(record, "cut_short", found->cut_short);
    hn_put_real(record, "seconds", found->seconds);
    if (found->workload.profiled) {
        json_t *shares = hn_put_object(record, "time_shares");
        hn_put_real(shares, "convolutions", found->workload.conv);
        hn_put_real(shares, "products", found->workload.product);
        hn_put_real(shares, "thin_products", found->workload.thin);
    }
}
