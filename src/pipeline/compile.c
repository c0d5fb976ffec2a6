#include "pipeline/compile.h"

#include "base/system.h"
#include "base/temporary.h"
#include "format/format.h"
#include "ir/clone.h"
#include "ir/context.h"
#include "ir/hoist.h"
#include "ops/traits.h"
#include "passes/specialize.h"
#include "pipeline/child.h"
#include "pipeline/target.h"
#include "pipeline/trial.h"
#include "runtime/compiler.h"

/* From this many bytes on the runtime holds a tensor by reference, and saves it wrongly in a
 * subgraph. */
enum { HELD_BY_REFERENCE = 128 };

/* Everything is made and proved in a staging folder, under its final name, and then copied out. */
typedef struct {
    hn_arena *arena;
    hn_options options;
    const hn_model *original;
    const char *path;
    const char *stage, *staged; /* the folder, and the model in it */
    bool ort_format;
    json_t *result;

    hn_bench bench;
    hn_provider_info provider;
    hn_logger logger;     /* the caller's */
    hone_error complaint; /* the provider's first, or empty */
} job;

/* A provider may ignore a bad setting, or give up on the model, and say so only in its log. */
static void overhear(void *user, hone_log_level level, const char *stage, const char *message)
{
    job *j = user;
    if (!*j->complaint.message && level == HONE_LOG_DEBUG &&
        (hn_contains_nocase(message, "invalid ") || hn_contains_nocase(message, " failed")))
        hn_explain(&j->complaint, "%s", message);
    hn_log(&j->logger, level, stage, "%s", message);
}

static hone_status check_request(job *j, hone_error *err)
{
    const char *source = hn_compiled_for(j->original), *format = j->options.target.format;
    if (source)
        return hn_fail(err, HONE_ERROR_MODEL,
                       "the model is compiled already%s%s; give the one that it was made from",
                       *source ? ", for " : "", source);
    if (!*hn_path_name(j->path) || hn_path_is_folder(j->path))
        return hn_fail(err, HONE_ERROR_IO, "cannot write '%s': that is a folder; give a file name",
                       j->path);
    j->ort_format = hn_ends_with_nocase(j->path, ".ort");
    if (format && hn_streq(format, "ort") != j->ort_format)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the runtime goes by a file's name, so --format %s needs one that ends in "
                       ".%s, not '%s'",
                       format, format, j->path);
    const hn_known_provider *known = hn_known_provider_named(j->options.provider);
    if (j->ort_format && known && known->compiles)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the .ort format cannot hold what %s compiles; write an .onnx file",
                       known->name);
    if ((j->ort_format || j->options.target.embed) && !(known && known->compiles) &&
        hn_model_encoded_size(j->original) > INT32_MAX)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "one file holds at most 2 GB; write an .onnx file, without --embed");
    return HONE_OK;
}

static hone_status spare_original(const job *j, const char *target, hone_error *err)
{
    for (size_t i = 0; i < j->original->files.count; i++) {
        const hn_mapping *file = j->original->files.items[i];
        if (hn_path_same_file(target, file->path) && hn_mapping_is_current(file))
            return hn_fail(err, HONE_ERROR_IO,
                           "cannot write '%s': the model to compile needs that file; choose "
                           "another name for the output",
                           target);
    }
    return HONE_OK;
}

static hone_status open_in(hn_arena *arena, const char *path, hn_model **out, hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open(path, &model, err));
    hn_arena_hold(arena, model->arena);
    hn_model_free(model);
    *out = model;
    return HONE_OK;
}

static const char *describe_processor(hn_arena *arena)
{
    hn_machine machine = hn_machine_describe(arena);
    hn_text text = {.arena = arena};
    hn_text_printf(&text, "%s processors", machine.architecture);
    for (size_t i = 0; i < machine.extensions.count; i++)
        hn_text_printf(&text, "%s%s", i ? ", " : " with ", machine.extensions.items[i]);
    return hn_text_string(&text);
}

static const char *tied_to(const job *j)
{
    const hn_provider_info *info = &j->provider;
    hn_text text = {.arena = j->arena};
    hn_text_printf(&text, "ONNX Runtime %s, ", hn_runtime_version(j->bench.runtime));
    if (hn_is_cpu_provider(info->name)) {
        hn_text_printf(&text, "on %s", describe_processor(j->arena));
        return hn_text_string(&text);
    }
    hn_text_add(&text, info->name);
    if (info->library && info->version)
        hn_text_printf(&text, " %s", info->version);
    if (info->devices.count)
        hn_text_printf(&text, ", on its %s", info->devices.items[0].kind);
    for (size_t i = 0; i < j->options.ep_options.count; i++)
        hn_text_printf(&text, "%s%s", i ? ", " : " with ", j->options.ep_options.items[i]);
    return hn_text_string(&text);
}

/* With the user's sizes, and a note of what it is tied to for whoever inspects it later. */
static hone_status prepare(job *j, hn_model **out, hone_error *err)
{
    static const char key[] = "hone.tied_to";
    hn_model *copy = hn_model_clone_in(j->arena, j->original);
    const char *tie = hn_strdup(copy->arena, tied_to(j));
    hn_put_string(j->result, "tied_to", tie);
    size_t at = 0;
    while (at < copy->metadata.count && !hn_streq(copy->metadata.items[at].key, key))
        at++;
    if (at == copy->metadata.count)
        HN_PUSH(copy->arena, copy->metadata, (hn_metadata){.key = key});
    copy->metadata.items[at].value = hn_bytes_of(tie);
    *out = copy;
    return hn_specialize(copy, &j->options.sizes, err);
}

static hone_status refuse_untaken(const job *j, const hn_model *model, hone_error *err)
{
    const char *advice = "";
    for (size_t i = 0; i < model->graph->inputs.count && !*advice; i++) {
        const hn_declaration *input = &model->graph->inputs.items[i];
        if (hn_is_required_input(input->value) && input->type &&
            input->type->kind == HN_TYPE_TENSOR && hn_shape_count(input->type->shape) < 0)
            advice = hn_format(j->arena, ". Its input '%s' is %s: fix that with --dim or --shape",
                               input->value->name, hn_type_string(j->arena, input->type));
    }
    if (!*advice && *j->complaint.message)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "%s compiles none of the model's nodes. It says: %s", j->provider.name,
                       j->complaint.message);
    return hn_fail(err, HONE_ERROR_RUNTIME,
                   "%s compiles none of the model's nodes; `hone analyze` says why%s",
                   j->provider.name, advice);
}

/* Adds "contexts", and the operators that were not compiled. */
static void put_contexts(const job *j, const hn_model *compiled)
{
    json_t *left = hn_put_object(j->result, "left_to_cpu");
    int64_t contexts = 0;
    HN_EACH_NODE_DEEP (node, compiled->graph) {
        if (hn_is_context(node))
            contexts++;
        else
            hn_put_int(left, node->op_type, hn_get_int(left, node->op_type) + 1);
    }
    hn_put_int(j->result, "contexts", contexts);
}

/* Reading it back shows that it refers to nothing outside its folder. */
static hone_status read_back(const job *j, hn_model **made, hone_error *err)
{
    if (open_in(j->arena, j->staged, made, err) != HONE_OK)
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
static hone_status ask_less(const job *j, hn_model *made, hone_error *err)
{
    enum { INITIALIZERS_APART = 4 };
    int64_t needed = j->original->ir_version;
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

/* The runtime's compiler mangles most weights of subgraphs, and drops an outer one that only a
 * subgraph reads. One that a node of the main graph hands on survives, unless that is folded. */
static hone_status make_contexts(const job *j, hn_model *model, hn_compile_request request,
                                 hn_model **made, hone_error *err)
{
    hone_status status = hn_runtime_compile(j->bench.runtime, model, request, err);
    if (status == HONE_OK)
        status = read_back(j, made, err);
    if (status != HONE_ERROR_RUNTIME || !has_subgraphs(model))
        return status;
    hn_strings left;
    HN_TRY(hn_folder_list(j->arena, j->stage, &left, err));
    for (size_t i = 0; i < left.count; i++)
        hn_remove_tree(hn_path_join(j->arena, j->stage, left.items[i]));
    hn_hoist_weights(model, HELD_BY_REFERENCE);
    hn_relay_outer_weights(model);
    request.as_written = true;
    HN_TRY(hn_runtime_compile(j->bench.runtime, model, request, err));
    return read_back(j, made, err);
}

/* Whether a plugin that hone does not know has a compiler shows only by trying. */
static hone_status make(job *j, hn_model *model, hone_error *err)
{
    const hn_known_provider *known = hn_known_provider_named(j->provider.name);
    hn_compile_request request = {.path = j->staged,
                                  .embed = j->options.target.embed,
                                  .ort_format = j->ort_format,
                                  .threads = (int)j->options.threads,
                                  .provider = hn_target_provider(&j->options)};
    hn_model *made;
    if (!j->ort_format && (!known || known->compiles)) {
        HN_TRY(make_contexts(j, model, request, &made, err));
        if (hn_compiled_for(made)) {
            hn_put_string(j->result, "kind", "epcontext");
            put_contexts(j, made);
            return ask_less(j, made, err);
        }
        if (known || j->provider.readiness != HN_PROVIDER_RUNS)
            return refuse_untaken(j, model, err);
    }
    hn_put_string(j->result, "kind", "optimized");
    hn_hoist_weights(model, HELD_BY_REFERENCE);
    HN_TRY(hn_runtime_save_optimized(j->bench.runtime, model, request, err));
    if (j->ort_format)
        return HONE_OK;
    HN_TRY(read_back(j, &made, err));
    /* 1.24 writes what it folds in a subgraph twice, and then refuses its own file. */
    if (!has_subgraphs(made))
        return HONE_OK;
    return hn_model_save(made, j->staged, (hn_save_options){0}, NULL, err);
}

/* The quickest of a few, as far as time allows. `path` NULL stands for the original. */
static hone_status time_loading(const job *j, const char *path, const char *key, hone_error *err)
{
    enum { MOST_LOADS = 3 };
    const double enough_seconds = 0.5;
    double best = 0, spent = 0;
    for (int i = 0; i < MOST_LOADS && spent < enough_seconds; i++) {
        hn_bench bench = j->bench;
        bench.arena = hn_arena_new();
        hn_session_options wanted = hn_bench_session(&bench);
        wanted.any_placement = true;
        hn_session *session;
        hone_status status =
            path ? hn_session_open_file(bench.arena, bench.runtime, path, wanted, &session, err)
                 : hn_bench_load_saved(&bench, j->original, &session, err);
        double seconds = status == HONE_OK ? hn_session_load_cost(session).wall : 0;
        hn_arena_free(bench.arena);
        HN_TRY(status);
        best = i == 0 || seconds < best ? seconds : best;
        spent += seconds;
    }
    hn_put_real(j->result, key, best * 1000);
    return HONE_OK;
}

static bool draws_random_numbers(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_op_has(node->op, HN_TRAIT_RANDOM) && node->op != HN_OP_Dropout)
            return true;
    return false;
}

/* Only a model that passes through hone gets the same seeds as the original. */
static hone_status open_result(const job *j, hn_session **out, hone_error *err)
{
    hn_session_options wanted = hn_bench_session(&j->bench);
    wanted.any_placement = true; /* no other provider loads its contexts */
    hn_model *made = NULL;
    if (!j->ort_format)
        HN_TRY(read_back(j, &made, err));
    if (made && draws_random_numbers(made))
        return hn_session_open(j->arena, j->bench.runtime, made, wanted, out, err);
    return hn_session_open_file(j->arena, j->bench.runtime, j->staged, wanted, out, err);
}

static const char *excuse_from_validation(const job *j)
{
    if (j->options.target.no_validate)
        return "--no-validate was given";
    if (j->ort_format && draws_random_numbers(j->original))
        return "it draws random numbers, which hone cannot seed in an .ort file";
    return j->provider.problem;
}

static hone_status validate(job *j, hone_error *err)
{
    const char *excuse = excuse_from_validation(j);
    hn_put_bool(j->result, "validated", false);
    if (excuse) {
        hn_put_string(j->result, "not_validated", excuse);
        return HONE_OK;
    }
    hn_log(&j->options.logger, HONE_LOG_INFO, "compile", "comparing with the original");
    HN_TRY(time_loading(j, j->staged, "load_ms", err));
    /* Elsewhere, loading the original is compiling it once more. */
    if (hn_is_cpu_provider(j->options.provider))
        HN_TRY(time_loading(j, NULL, "original_load_ms", err));
    hn_session *session;
    HN_TRY(open_result(j, &session, err));
    json_t *validation = hn_put_object(j->result, "validation");
    HN_TRY(hn_trial_compare(&j->bench, j->original, session, validation, err));
    hn_put_bool(j->result, "validated", hn_get_bool(validation, "within_budget"));
    hn_put_bool(j->result, "passed", hn_get_bool(validation, "within_budget"));
    return HONE_OK;
}

static hone_status work_here(job *j, hone_error *err)
{
    j->logger = j->options.logger;
    j->options.logger.write = overhear;
    j->options.logger.user = j;
    HN_TRY(hn_bench_open(j->arena, &j->options, &j->bench, err));
    j->provider =
        hn_runtime_find_provider(j->arena, j->bench.runtime, hn_target_provider(&j->options));
    if (j->provider.readiness == HN_PROVIDER_MISSING)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", j->provider.problem);
    hn_model *model;
    HN_TRY(prepare(j, &model, err));
    double start = hn_wall_time();
    *j->complaint.message = '\0';
    HN_TRY(make(j, model, err));
    hn_put_real(j->result, "compile_ms", (hn_wall_time() - start) * 1000);
    if (*j->complaint.message && j->options.ep_options.count)
        hn_put_string(j->result, "provider_warning", j->complaint.message);
    hone_status status = validate(j, err);
    if (status != HONE_ERROR_RUNTIME)
        return status;
    return hn_fail(err, status,
                   "the compiled model cannot be validated: %s. --no-validate writes "
                   "it all the same",
                   hn_message(err));
}

/* These come from the fields, which a caller such as a build may have set itself. */
static void add_choices(hn_child *child, const hn_options *options)
{
    hn_child_add_provider(child, hn_target_provider(options));
    if (options->target.embed)
        hn_child_add(child, "embed", NULL);
    if (options->target.no_validate)
        hn_child_add(child, "no-validate", NULL);
    if (options->samples)
        hn_child_add(child, "samples",
                     hn_format(child->arena, "%lld", (long long)options->samples));
}

/* A vendor's compiler may crash or hang, and some print their progress to standard output. */
static hone_status work_in_child(job *j, hn_child *child, hone_error *err)
{
    static const char *const flags[] = {"ort-lib",      "ep-library", "threads",
                                        "reference-ep", "min-cosine", NULL};
    HN_TRY(hn_child_add_model(child, j->original, err));
    hn_child_add(child, "in-process", NULL);
    hn_child_add(child, "output", j->staged);
    add_choices(child, &j->options);
    hn_child_pass(child, flags);
    hn_child_pass_inputs(child);
    hn_log(&j->options.logger, HONE_LOG_INFO, "compile", "compiling for %s", j->options.provider);
    hn_child_end end = hn_child_run(child, 0);
    if (end.died)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "compiling for %s failed: %s. --in-process -v shows the provider's messages",
                       j->options.provider, end.problem);
    if (!end.result)
        return hn_fail(err, HONE_ERROR_RUNTIME, "%s", end.problem);
    json_object_del(end.result, "command");
    hn_put_members(j->result, end.result);
    return HONE_OK;
}

static hone_status draft_file(const job *j, const char *name, const char *target, hn_draft **draft,
                              hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(spare_original(j, target, err));
    HN_TRY(hn_file_map(j->arena, hn_path_join(j->arena, j->stage, name), &file, err));
    *draft = NULL;
    if (!file->bytes.size) /* the runtime starts a data file whether or not it has a use for one */
        return HONE_OK;
    HN_TRY(hn_draft_open(j->arena, target, draft, err));
    hn_draft_write(*draft, file->bytes.data, file->bytes.size);
    json_t *entry = hn_put_object(hn_get(j->result, "files"), NULL);
    hn_put_string(entry, "path", target);
    hn_put_int(entry, "bytes", (int64_t)file->bytes.size);
    hn_put_int(j->result, "bytes", hn_get_int(j->result, "bytes") + (int64_t)file->bytes.size);
    return HONE_OK;
}

static hone_status publish(const job *j, hone_error *err)
{
    hn_strings names;
    HN_TRY(hn_folder_list(j->arena, j->stage, &names, err));
    const char *own = hn_path_name(j->path);
    hn_draft *model, **drafts = HN_ARRAY(j->arena, hn_draft *, names.count);
    size_t count = 0;
    HN_TRY(draft_file(j, own, j->path, &model, err));
    for (size_t i = 0; i < names.count; i++) {
        if (hn_streq(names.items[i], own))
            continue;
        const char *target =
            hn_format(j->arena, "%.*s%s", (int)(own - j->path), j->path, names.items[i]);
        HN_TRY(draft_file(j, names.items[i], target, &drafts[count], err));
        count += drafts[count] != NULL;
    }
    drafts[count++] = model; /* last, so that whoever sees it finds its files */
    return hn_draft_publish_all(drafts, count, err);
}

static hone_status compile(job *j, hone_error *err)
{
    hn_options *options = &j->options;
    HN_TRY(hn_target_resolve(j->arena, options, HN_PROVIDER_COMPILES, err));
    options->provider = options->provider ? options->provider : HN_CPU_PROVIDER;
    HN_TRY(check_request(j, err));
    HN_TRY(spare_original(j, j->path, err));
    /* What a child leaves as it crashes then lies in its parent's folder, and goes with that. */
    HN_TRY(options->target.in_process
               ? hn_temporary_folder_beside(j->arena, j->path, &j->stage, err)
               : hn_temporary_folder(j->arena, &j->stage, err));
    j->stage = hn_path_resolve(j->arena, j->stage);
    j->staged = hn_path_join(j->arena, j->stage, hn_path_name(j->path));
    hn_put_bool(j->result, "passed", true);
    hn_child child;
    bool apart = !hn_is_cpu_provider(options->provider) && !options->target.in_process &&
                 !options->held_samples && hn_child_begin(j->arena, options, "compile", &child);
    HN_TRY(apart ? work_in_child(j, &child, err) : work_here(j, err));
    if (hn_get(j->result, "provider_warning"))
        hn_log(&options->logger, HONE_LOG_WARNING, "compile", "check --ep-options; %s says: %s",
               options->provider, hn_get_string(j->result, "provider_warning"));
    hn_put_string(j->result, "model", j->original->path);
    hn_put_string(j->result, "output", j->path);
    hn_put_string(j->result, "provider", options->provider);
    hn_put_string(j->result, "format", j->ort_format ? "ort" : "onnx");
    hn_put_array(j->result, "files");
    hn_put_int(j->result, "bytes", 0);
    return hn_get_bool(j->result, "passed") ? publish(j, err) : HONE_OK;
}

hone_status hn_compile(const hn_model *model, const char *path, const hn_options *options,
                       json_t *result, hone_error *err)
{
    job j = {hn_arena_new(), *options, model, path, .result = result};
    hone_status status = compile(&j, err);
    hn_arena_free(j.arena);
    return status;
}
