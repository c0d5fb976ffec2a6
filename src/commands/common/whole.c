#include "commands/common/whole.h"

#include <math.h>

#include "commands/common/json.h"
#include "quality/measure.h"
#include "views/parts.h"

static void hold_to_budget(const hn_budget *budget, hn_whole *whole)
{
    bool by_labels = budget->stated[HN_MEASURE_ACCURACY];
    whole->max_drop = by_labels ? budget->limits[HN_MEASURE_ACCURACY] : NAN;
    whole->limit = budget->stated[HN_MEASURE_KL] ? budget->limits[HN_MEASURE_KL]
                   : by_labels                   ? NAN
                                                 : hn_measure_kl.default_limit;
    whole->used = isnan(whole->limit) ? 0 : hn_share_used(whole->kl, whole->limit);
    if (by_labels)
        whole->used = fmax(whole->used, hn_share_used(whole->scores.drop, whole->max_drop));
    whole->within = whole->used <= 1;
}

hone_status hn_judge_whole(const hn_options *options, hn_whole_request request, hn_whole *out,
                           hone_error *err)
{
    const hn_prepared_samples *prepared = options->inputs.prepared;
    hn_arena *scratch = hn_arena_new();
    json_t *question = hn_question(scratch, "whole"), *picks = hn_put_array(question, "picks");
    hn_put_byte_strings(question, "model", request.model);
    hn_put_byte_strings(question, "reference", request.reference);
    hn_put_byte_strings(question, "libraries", request.libraries);
    for (size_t i = 0; i < request.picks.count; i++)
        hn_put_int(picks, NULL, (int64_t)request.picks.items[i]);
    hn_answer answer;
    hone_status status = hn_ask(prepared->helper, scratch, question, NULL, &answer, err);
    const json_t *compared = hn_get(answer.fields, "comparison");
    bool is_timed = hn_is_cpu_provider(options->target.provider);
    *out = (hn_whole){request.picks.count,
                      .kl = hn_get_real(compared, "kl"),
                      .tokens = hn_get_int(compared, "tokens"),
                      hn_get_int(compared, "changed_tokens"),
                      hn_get_int(compared, "changed_texts"),
                      is_timed ? hn_get_real(compared, "latency_ms") : NAN,
                      is_timed ? hn_get_real(compared, "reference_latency_ms") : NAN,
                      hn_scores_in(prepared, hn_get(answer.fields, "scores"))};
    hn_arena_free(scratch);
    HN_TRY(status);
    hold_to_budget(&options->budget, out);
    if (!prepared->metric.name)
        return HONE_OK;
    return hn_check_scores(&out->scores, request.reference.count > 0, !isnan(out->max_drop), err);
}

void hn_put_whole(json_t *parent, const hn_whole *whole)
{
    json_t *object = hn_put_object(parent, "whole");
    hn_put_int(object, "samples", (int64_t)whole->samples);
    hn_put_bool(object, "within_budget", whole->within);
    hn_put_real(object, "budget_used", whole->used);
    hn_put_real(object, "kl", whole->kl);
    hn_put_real(object, "limit", whole->limit);
    hn_put_int(object, "tokens", whole->tokens);
    hn_put_int(object, "changed_tokens", whole->changed_tokens);
    hn_put_int(object, "changed_texts", whole->changed_texts);
    hn_put_real(object, "latency_ms", whole->latency_ms);
    hn_put_real(object, "reference_latency_ms", whole->reference_latency_ms);
    hn_put_real(object, "speedup", whole->reference_latency_ms / whole->latency_ms);
    if (!whole->scores.metric.name)
        return;
    json_t *accuracy = hn_put_object(object, "accuracy");
    hn_put_scores(accuracy, &whole->scores);
    hn_put_real(accuracy, "budget", whole->max_drop);
}

void hn_print_whole(hn_text *out, const json_t *whole)
{
    if (!whole)
        return;
    hn_print_field(
        out, "Whole", whole,
        "{changed_texts} of {samples:#text} and {changed_tokens} of {tokens:#token} change "
        "(KL {kl:.2g}{limit?, limit {limit:.3g}}){within_budget?|; that is outside the budget}");
    hn_print_accuracy_change(out, whole);
    if (hn_get(whole, "speedup"))
        hn_print_field(out, "Speed", whole,
                       "{speedup:.2f}x as fast for a whole text ({reference_latency_ms:ms} -> "
                       "{latency_ms:ms})");
}
