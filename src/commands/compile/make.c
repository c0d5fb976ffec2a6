/* Getting the runtime to write a compiled model, past its faults. */
#include "commands/compile/job.h"
#include "format/format.h"
#include "ir/clone.h"
#include "ir/context.h"
#include "ir/hoist.h"
#include "os/system.h"
#include "os/temporary.h"
#include "passes/specialize.h"
#include "runtime/compiler.h"

/* From this many bytes on the runtime holds a tensor by reference, and saves it wrongly in a
 * subgraph. */
enum { HELD_BY_REFERENCE = 128 };

static const char *describe_processor(hn_arena *arena)
{
    hn_machine machine = hn_machine_describe(arena);
    hn_text text = {.arena = arena};
    hn_text_printf(&text, "%s processors", machine.architecture);
    for (size_t i = 0; i < machine.extensions.count; i++)
        hn_text_printf(&text, "%s%s", i ? ", " : " with ", machine.extensions.items[i]);
    return hn_text_string(&text);
}

static const char *tied_to(const hn_compile_job *j)
{
    const hn_provider_info *info = &j->provider;
    hn_text text = {.arena = j->arena};
    hn_text_printf(&text, "ONNX Runtime %s, ", hn_runtime_version(j->bench->runtime));
    if (hn_is_cpu_provider(info->name)) {
        hn_text_printf(&text, "on %s", describe_processor(j->arena));
        return hn_text_string(&text);
    }
    hn_text_add(&text, info->name);
    if (info->library && info->version)
        hn_text_printf(&text, " %s", info->version);
    if (info->devices.count)
        hn_text_printf(&text, ", on its %s", info->devices.items[0].kind);
    for (size_t i = 0; i < j->bench->target.settings.count; i++)
        hn_text_printf(&text, "%s%s", i ? ", " : " with ", j->bench->target.settings.items[i]);
    return hn_text_string(&text);
}

/* With the user's sizes, and a note of what it is tied to for whoever inspects it later. */
static hone_status prepare(hn_compile_job *j, hn_model **out, hone_error *err)
{
    static const char key[] = "hone.tied_to";
    hn_model *copy = hn_model_clone_in(j->arena, j->request.model);
    const char *tie = hn_strdup(copy->arena, tied_to(j));
    hn_put_string(j->out->details, "tied_to", tie);
    size_t at = 0;
    while (at < copy->metadata.count && !hn_streq(copy->metadata.items[at].key, key))
        at++;
    if (at == copy->metadata.count)
        HN_PUSH(copy->arena, copy->metadata, (hn_metadata){.key = key});
    copy->metadata.items[at].value = hn_bytes_of(tie);
    *out = copy;
    return hn_specialize(copy, &j->bench->inputs.sizes, err);
}

const hn_declaration *hn_open_input(const hn_model *model)
{
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const hn_declaration *input = &model->graph->inputs.items[i];
        if (hn_is_required_input(input->value) && input->value->uses && input->type &&
            input->type->kind == HN_TYPE_TENSOR && hn_shape_count(input->type->shape) < 0)
            return input;
    }
    return NULL;
}

static hone_status refuse_untaken(const hn_compile_job *j, const hn_model *model, hone_error *err)
{
    const hn_declaration *input = hn_open_input(model);
    const char *advice =
        input ? hn_format(j->arena, ". Its input '%s' is %s: fix that with --dim or --shape",
                          input->value->name, hn_type_string(j->arena, input->type))
              : "";
    if (!input && *j->complaint.message)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "%s compiles none of the model's nodes. It says: %s", j->provider.name,
                       j->complaint.message);
    return hn_fail(err, HONE_ERROR_RUNTIME,
                   "%s compiles none of the model's nodes; `hone analyze` says why%s",
                   j->provider.name, advice);
}

/* Adds "contexts", and the operators that were not compiled. */
static void put_contexts(const hn_compile_job *j, const hn_model *compiled)
{
    json_t *left = hn_put_object(j->out->details, "left_to_cpu");
    int64_t contexts = 0;
    HN_EACH_NODE_DEEP (node, compiled->graph) {
        if (hn_is_context(node))
            contexts++;
        else
            hn_put_one_more(left, node->op_type);
    }
    hn_put_int(j->out->details, "contexts", contexts);
}

hone_status hn_compile_read_back(const hn_compile_job *j, hn_model **made, hone_error *err)
{
    if (hn_model_open_in(j->arena, j->staged, made, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_RUNTIME, "the runtime wrote a broken model: %s",
                       hn_message(err));
    if (!hn_missing_context_file(j->arena, *made, j->staged))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_RUNTIME,
                   "%s did not put its context files beside the model; use --embed",
                   j->provider.name);
}

static bool uses_domain(const hn_model *model, const char *domain)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_streq(node->domain, domain))
            return true;
    return !*domain || model->functions.count;
}

/* The runtime stamps its own newest IR version and opsets, which the device's may refuse. */
static hone_status ask_less(const hn_compile_job *j, hn_model *made, hone_error *err)
{
    enum { INITIALIZERS_APART = 4 };
    int64_t needed = j->request.model->ir_version;
    if (needed < made->ir_version)
        made->ir_version = needed < INITIALIZERS_APART ? INITIALIZERS_APART : needed;
    size_t kept = 0;
    for (size_t i = 0; i < made->opsets.count; i++)
        if (uses_domain(made, made->opsets.items[i].domain))
            made->opsets.items[kept++] = made->opsets.items[i];
    made->opsets.count = kept;
    return hn_model_save(made, j->staged, (hn_save_options){0}, NULL, err);
}

static bool has_subgraphs(const hn_model *model)
{
    return hn_graph_next_deep(model->graph, model->graph) != NULL;
}

static hone_status clear_stage(const hn_compile_job *j, hone_error *err)
{
    hn_strings left;
    HN_TRY(hn_folder_list(j->arena, j->stage, &left, err));
    for (size_t i = 0; i < left.count; i++)
        hn_remove_tree(hn_path_join(j->arena, j->stage, left.items[i]));
    return HONE_OK;
}

/* The runtime's compiler mangles most weights of subgraphs, and drops an outer one that only a
 * subgraph reads. One that a node of the main graph hands on survives, unless that is folded. */
static hone_status make_contexts(const hn_compile_job *j, hn_model *model,
                                 hn_compile_request request, hn_model **made, hone_error *err)
{
    hone_status status = hn_runtime_compile(j->bench->runtime, model, request, err);
    if (status == HONE_OK)
        status = hn_compile_read_back(j, made, err);
    if (status != HONE_ERROR_RUNTIME || !has_subgraphs(model))
        return status;
    HN_TRY(clear_stage(j, err));
    hn_hoist_weights(model, HELD_BY_REFERENCE);
    hn_relay_outer_weights(model);
    request.as_written = true;
    HN_TRY(hn_runtime_compile(j->bench->runtime, model, request, err));
    return hn_compile_read_back(j, made, err);
}

static hone_status save_optimized(hn_compile_job *j, const hn_model *model,
                                  hn_compile_request request, hone_error *err)
{
    if (!request.portable) {
        hone_error why;
        hone_status status = hn_runtime_save_optimized(j->bench->runtime, model, request, &why);
        if (status == HONE_OK || !hn_cannot_save_compiled_nodes(&why))
            return status == HONE_OK ? HONE_OK : hn_fail(err, status, "%s", why.message);
    }
    /* Such a provider takes its nodes after the runtime's basic rewrites, so those can be saved. */
    request.portable = true;
    j->compiles_on_load = true;
    HN_TRY(clear_stage(j, err));
    return hn_runtime_save_optimized(j->bench->runtime, model, request, err);
}

/* Whether a plugin that hone does not know has a compiler, and can save its work, shows only by
 * trying. */
static hone_status make(hn_compile_job *j, hn_model *model, hone_error *err)
{
    const hn_known_provider *known = hn_known_provider_named(j->provider.name);
    hn_compile_request request = {.path = j->staged,
                                  .embed = j->request.options.embed,
                                  .ort_format = j->out->ort_format,
                                  .threads = (int)j->bench->target.threads,
                                  .provider = hn_target_provider(&j->bench->target),
                                  .portable = known && known->compiles_on_load};
    hn_model *made = NULL;
    if (!j->out->ort_format && (!known || known->compiles)) {
        hone_error why;
        hone_status status = make_contexts(j, model, request, &made, &why);
        request.portable = status != HONE_OK && hn_cannot_save_compiled_nodes(&why);
        if (status != HONE_OK && !request.portable)
            return hn_fail(err, status, "%s", why.message);
        if (status == HONE_OK && hn_compiled_for(made)) {
            hn_put_string(j->out->details, "kind", "epcontext");
            put_contexts(j, made);
            return ask_less(j, made, err);
        }
        if (!request.portable && (known || j->provider.readiness != HN_PROVIDER_RUNS))
            return refuse_untaken(j, model, err);
        HN_TRY(clear_stage(j, err)); /* the runtime cannot write over a file that is mapped */
    }
    hn_put_string(j->out->details, "kind", "optimized");
    hn_hoist_weights(model, HELD_BY_REFERENCE);
    HN_TRY(save_optimized(j, model, request, err));
    if (j->out->ort_format)
        return HONE_OK;
    HN_TRY(hn_compile_read_back(j, &made, err));
    /* 1.24 writes what it folds in a subgraph twice, and then refuses its own file. */
    if (!has_subgraphs(made))
        return HONE_OK;
    return hn_model_save(made, j->staged, (hn_save_options){0}, NULL, err);
}

hone_status hn_compile_make(hn_compile_job *j, hone_error *err)
{
    hn_model *model;
    HN_TRY(prepare(j, &model, err));
    double start = hn_wall_time();
    *j->complaint.message = '\0';
    HN_TRY(make(j, model, err));
    hn_put_bool(j->out->details, "compiles_on_load", j->compiles_on_load);
    hn_put_real(j->out->details, "compile_ms", (hn_wall_time() - start) * 1000);
    return HONE_OK;
}
