#include "api/handles.h"
#include "pipeline/build.h"
#include "pipeline/eval.h"
#include "pipeline/inspect.h"
#include "pipeline/machine.h"
#include "pipeline/optimize.h"
#include "pipeline/perf.h"
#include "pipeline/quantize.h"

/* HN_ENTER for a stage: the caller's result is NULL unless the stage hands one over. */
#define ENTER_STAGE(model_given, result, err) \
    clear(result);                            \
    HN_REQUIRE(model_given, err);             \
    HN_ENTER(err)

static void clear(hone_result **result)
{
    if (result)
        *result = NULL;
}

/* A stage answers no by setting "passed" to false. */
static hone_result *begin(const char *command, hn_view *view)
{
    hn_arena *arena = hn_arena_new();
    hone_result *result = HN_NEW(arena, hone_result);
    *result = (hone_result){arena, hn_document_new(arena), view};
    hn_put_string(result->document, "command", command);
    hn_put_bool(result->document, "passed", true);
    return result;
}

static hone_status finish(hone_status status, hone_result *made, hone_result **result)
{
    if (status == HONE_OK && result)
        *result = made;
    else
        hone_result_free(made);
    return status;
}

/* `changed` is NULL if the stage made no model. */
static void replace(hone_model *model, hn_model *changed)
{
    if (!changed)
        return;
    hn_model_free(model->current);
    changed->path = ""; /* no file holds it */
    model->current = changed;
}

hone_status hone_inspect(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("inspect", hn_view_inspect);
    hn_inspect(model->current, hn_options_of(options), made->document);
    return HN_LEAVE(finish(HONE_OK, made, result));
}

hone_status hone_optimize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("optimize", hn_view_optimize);
    hn_model *changed = NULL;
    hone_status status =
        hn_optimize(model->current, hn_options_of(options), &changed, made->document, err);
    replace(model, changed);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_capabilities(hone_result **result, hone_error *err)
{
    clear(result);
    HN_ENTER(err);
    hone_result *made = begin("capabilities", hn_view_capabilities);
    hn_list_capabilities(made->document);
    return HN_LEAVE(finish(HONE_OK, made, result));
}

hone_status hone_quantize(hone_model *model, const hone_options *options, hone_result **result,
                          hone_error *err)
{
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("quantize", hn_view_quantize);
    hn_model *changed;
    hone_status status =
        hn_quantize(model->current, hn_options_of(options), &changed, made->document, err);
    replace(model, changed);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_compare(const hone_model *model, const hone_model *reference,
                         const hone_options *options, hone_result **result, hone_error *err)
{
    clear(result);
    HN_REQUIRE(reference, err);
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("eval", hn_view_compare);
    hone_status status = hn_eval_compare(model->current, reference->current, hn_options_of(options),
                                         made->document, err);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_accuracy(const hone_model *model, const hone_model *reference,
                          const hone_options *options, hone_result **result, hone_error *err)
{
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("eval", hn_view_accuracy);
    hone_status status = hn_eval_accuracy(model->current, reference ? reference->current : NULL,
                                          hn_options_of(options), made->document, err);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_perf(const hone_model *model, const hone_model *reference,
                      const hone_options *options, hone_result **result, hone_error *err)
{
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("perf", hn_view_perf);
    hone_status status = hn_perf(model->current, reference ? reference->current : NULL,
                                 hn_options_of(options), made->document, err);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_build(const hone_model *model, const char *folder, const hone_options *options,
                       hone_result **result, hone_error *err)
{
    clear(result);
    HN_REQUIRE(folder, err);
    ENTER_STAGE(model, result, err);
    hone_result *made = begin("build", hn_view_build);
    hone_status status =
        hn_build(model->current, folder, hn_options_of(options), made->document, err);
    return HN_LEAVE(finish(status, made, result));
}

hone_status hone_system(const hone_options *options, hone_result **result, hone_error *err)
{
    clear(result);
    HN_ENTER(err);
    hone_result *made = begin("sys", hn_view_system);
    hn_report_machine(hn_options_of(options), made->document);
    return HN_LEAVE(finish(HONE_OK, made, result));
}
