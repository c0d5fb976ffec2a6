#include <math.h>

#include "commands/common/target.h"
#include "commands/common/whole.h"
#include "commands/eval/eval.h"

static hone_status refuse_unused(const hn_options *options, hn_parts_request request,
                                 hone_error *err)
{
    hn_budget others = *request.budget;
    others.stated[request.by_labels ? HN_MEASURE_ACCURACY : HN_MEASURE_KL] = false;
    const hn_target_options *target = &options->target;
    const char *flag = hn_budget_is_stated(&others)            ? hn_budget_flag(&others)
                       : options->per_layer                    ? "per-layer"
                       : others.kinds.count                    ? "output-kind"
                       : !hn_is_cpu_provider(target->provider) ? "ep"
                       : target->reference_provider            ? "reference-ep"
                                                               : NULL;
    if (flag)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "--%s is not for a model of several parts, which is judged on the CPU by its "
            "texts; name the file of one part",
            flag);
    if (!request.reference.count && hn_budget_is_stated(&options->budget))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s needs a model to compare with: add --reference",
                       hn_budget_flag(&options->budget));
    return options->inputs.prepared ? HONE_OK : hn_fail(err, HONE_ERROR_DATA, HN_PARTS_NEED);
}

hone_status hn_eval_parts(hn_arena *arena, const hn_options *options, hn_parts_request request,
                          json_t *result, bool *passed, hone_error *err)
{
    HN_TRY(refuse_unused(options, request, err));
    hn_whole_request judging = {request.model, request.reference, options->target.custom_ops,
                                hn_picks_all(arena, hn_prepared_count(&options->inputs))};
    hn_whole whole;
    HN_TRY(hn_judge_whole(options, judging, &whole, err));
    bool has_reference = request.reference.count > 0;
    hn_put_string(result, "mode", request.by_labels ? "accuracy" : "compare");
    hn_put_string(result, "model", hn_path_folder(arena, request.model.items[0]));
    hn_put_string(result, "provider", hn_provider_name(NULL));
    hn_put_string(result, "reference",
                  has_reference ? hn_path_folder(arena, request.reference.items[0]) : NULL);
    hn_put_string(result, "reference_provider", has_reference ? hn_provider_name(NULL) : NULL);
    *passed = whole.within || (request.by_labels && isnan(whole.max_drop));
    if (!request.by_labels) {
        hn_put_whole(result, &whole);
        return HONE_OK;
    }
    hn_put_int(result, "samples", (int64_t)whole.samples);
    hn_put_graded(result, &whole.scores, has_reference);
    hn_put_real(result, "drop", whole.scores.drop);
    hn_put_real(result, "max_drop", whole.max_drop);
    return HONE_OK;
}
