#include "commands/analyze/analyze.h"

#include "commands/analyze/parts.h"
#include "commands/common/child.h"
#include "commands/common/probe.h"
#include "commands/common/target.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/context.h"
#include "passes/specialize.h"
#include "runtime/placement.h"

/* A provider compiles the model as it places it, which for a large one takes minutes. */
enum { PATIENCE_SECONDS = 900 };

/* Which providers */

static void add_tabled(const hn_analysis *a, hn_strings *names)
{
    size_t count;
    const hn_support_table *tables = hn_support_tables(&count);
    for (size_t i = 0; i < count; i++)
        if (hn_support_device(&tables[i], a->options->device))
            hn_strings_add_once(a->arena, names, tables[i].provider);
}

/* A plugin that hone does not know tells its names only once it is loaded. */
static void add_names_in(const hn_analysis *a, hn_source source, hn_strings *names)
{
    hn_options options = *a->options;
    options.target.providers = (hn_strings){0};
    HN_PUSH(a->arena, options.target.providers, source.name);
    json_t *found = hn_put_array(hn_document_new(a->arena), "providers"), *entry;
    hn_probe_providers(a->arena, a->runtime, &options, found);
    size_t i;
    json_array_foreach (found, i, entry) {
        if (hn_streq(hn_get_string(entry, "status"), "unavailable"))
            hn_log(&options.logger, HONE_LOG_WARNING, "analyze", "%s is left out: %s",
                   hn_get_string(entry, "name"), hn_get_string(entry, "problem"));
        else
            hn_strings_add_once(a->arena, names, hn_get_string(entry, "name"));
    }
}

static void add_installed(const hn_analysis *a, hn_strings *names)
{
    hn_sources sources = a->runtime ? hn_runtime_sources(a->arena, a->runtime) : (hn_sources){0};
    for (size_t i = 0; i < sources.count; i++) {
        hn_source source = sources.items[i];
        const hn_known_provider *known = hn_known_provider_named(source.name);
        if (known && hn_known_provider_serves(known, a->options->device))
            hn_strings_add_once(a->arena, names, source.name);
        else if (!known && hn_source_runs_models(source))
            add_names_in(a, source, names);
    }
}

/* One provider */

static const char *device_of(hn_provider provider)
{
    const hn_support_table *table = hn_support_table_of(provider.name);
    const char *device = table ? hn_support_device(table, provider.device) : NULL;
    return device ? device : provider.device ? provider.device : "auto";
}

/* `not_asked` says why the provider itself was not, unless nobody wanted it to be. */
static hone_status put_tabled(const hn_analysis *a, hn_provider provider, const char *not_asked,
                              json_t *entry, hone_error *err)
{
    if (not_asked && !hn_support_table_of(provider.name))
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", not_asked);
    if (!hn_support_table_of(provider.name))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "hone has no table of operators for %s; drop --static to ask the provider",
                       provider.name);
    hn_provider_findings survey = hn_findings_by_table(&a->subject, provider);
    hn_survey_origin origin = {device_of(provider), .not_asked = not_asked};
    hn_put_survey(&a->subject, provider, &survey, origin, entry);
    return HONE_OK;
}

static const char *runtime_name(const hn_analysis *a)
{
    return hn_format(a->arena, "ONNX Runtime %s", hn_runtime_version(a->runtime));
}

static hone_status ask_here(const hn_analysis *a, hn_provider provider, json_t *entry,
                            hone_error *err)
{
    hn_provider_info info = hn_runtime_find_provider(a->arena, a->runtime, provider);
    if (info.readiness == HN_PROVIDER_MISSING ||
        (info.readiness == HN_PROVIDER_COMPILES && hn_compiled_for(a->model)))
        return put_tabled(a, provider, info.problem, entry, err);
    hn_survey_origin origin = {info.devices.count ? info.devices.items[0].kind
                                                  : device_of(provider),
                               .asked = runtime_name(a)};
    if (info.library && info.version)
        origin.asked = hn_format(a->arena, "%s with its plugin %s", origin.asked, info.version);
    hn_provider_findings survey;
    HN_TRY(hn_findings_by_runtime(&a->subject, a->runtime, provider, &survey, err));
    hn_put_survey(&a->subject, provider, &survey, origin, entry);
    return HONE_OK;
}

static hone_status ask_in_child(const hn_analysis *a, hn_child *child, hn_provider provider,
                                json_t *entry, hone_error *err)
{
    hn_log(&a->options->logger, HONE_LOG_INFO, "analyze", "asking %s", provider.name);
    HN_TRY(hn_child_add_model(child, a->original, err));
    hn_child_add(child, "in-process", NULL);
    hn_child_add(child, "level", "none");
    hn_child_add_provider(child, provider);
    hn_child_add(child, "ort-lib", hn_runtime_path(a->runtime));
    hn_child_pass(child, (const char *const[]){"ep-library", NULL});
    hn_child_end end = hn_child_run(child, PATIENCE_SECONDS);
    if (end.result) {
        hn_put_members(entry, json_array_get(hn_get(end.result, "results"), 0));
        return HONE_OK;
    }
    if (!end.died)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", end.problem);
    hn_provider_findings survey = hn_findings_by_table(&a->subject, provider);
    hn_findings_fail_load(
        &a->subject, &survey,
        hn_format(a->arena, "%s was loading the model: %s", provider.name, end.problem));
    hn_put_survey(&a->subject, provider, &survey,
                  (hn_survey_origin){device_of(provider), .asked = runtime_name(a)}, entry);
    return HONE_OK;
}

/* Whether looking for the provider would load any code but the runtime's. */
static bool may_be_here(const hn_analysis *a, const char *name)
{
    hn_sources sources = hn_runtime_sources(a->arena, a->runtime);
    for (size_t i = 0; i < sources.count; i++) {
        if (hn_streq(sources.items[i].name, name) || hn_source_may_have_any_name(sources.items[i]))
            return true;
    }
    return false;
}

static hone_status survey_provider(const hn_analysis *a, const char *name, json_t *entry,
                                   hone_error *err)
{
    hn_provider provider = {name, a->options->device, a->options->ep_options};
    hn_cancel_point(&a->options->logger);
    if (!a->runtime)
        return put_tabled(a, provider, a->no_runtime, entry, err);
    if (hn_is_cpu_provider(name) || !may_be_here(a, name))
        return ask_here(a, provider, entry, err);
    if (!hn_runtime_reports_placement(a->runtime))
        return put_tabled(a, provider, "before 1.24, ONNX Runtime does not say where nodes run",
                          entry, err);
    hn_child child;
    if (a->options->target.in_process || !hn_child_begin(a->arena, a->options, "analyze", &child))
        return ask_here(a, provider, entry, err);
    return ask_in_child(a, &child, provider, entry, err);
}

/* All of them */

static hone_status survey_each(const hn_analysis *a, hn_strings names, json_t *results,
                               hone_error *err)
{
    for (size_t i = 0; i < names.count; i++)
        HN_TRY(survey_provider(a, names.items[i], hn_put_object(results, NULL), err));
    return HONE_OK;
}

/* Of those that nobody named, the ones that do not answer are left out. */
static void survey_at_hand(const hn_analysis *a, hn_strings names, size_t first, json_t *results)
{
    for (size_t i = first; i < names.count; i++) {
        json_t *entry = hn_document_new(a->arena);
        hone_error why;
        const char *absent = survey_provider(a, names.items[i], entry, &why) != HONE_OK
                                 ? why.message
                                 : hn_get_string(hn_get(entry, "source"), "not_asked");
        if (*absent)
            hn_log(&a->options->logger, HONE_LOG_WARNING, "analyze", "%s", absent);
        else
            hn_put_shared(results, NULL, entry);
    }
}

static hone_status survey_unnamed(const hn_analysis *a, json_t *results, hone_error *err)
{
    const hn_options *options = a->options;
    hn_strings names = {0};
    if (options->target.all)
        add_tabled(a, &names);
    else if (hn_known_provider_serves(hn_known_provider_named(HN_CPU_PROVIDER), options->device))
        HN_PUSH(a->arena, names, HN_CPU_PROVIDER);
    for (size_t i = 0; i < options->target.providers.count; i++) /* beside "all" */
        hn_strings_add_once(a->arena, &names, options->target.providers.items[i]);
    HN_TRY(survey_each(a, names, results, err));
    size_t surveyed = names.count;
    add_installed(a, &names);
    survey_at_hand(a, names, surveyed, results);
    if (json_array_size(results))
        return HONE_OK;
    names.count = 0;
    add_tabled(a, &names);
    return survey_each(a, names, results, err);
}

/* Of a plugin that hone does not know, only the usual device can be asked for. */
static bool is_surveyed_on(const char *name, const char *device)
{
    const hn_support_table *table = hn_support_table_of(name);
    const hn_known_provider *known = hn_known_provider_named(name);
    if (!device)
        return !known;
    return table ? hn_support_device(table, device) != NULL
                 : known && hn_known_provider_serves(known, device);
}

static bool has_twin(const json_t *results, const json_t *entry)
{
    HN_EACH_JSON (other, results) {
        if (json_equal(hn_get(other, "ep_type"), hn_get(entry, "ep_type")) &&
            json_equal(hn_get(other, "device_type"), hn_get(entry, "device_type")))
            return true;
    }
    return false;
}

static hone_status survey_each_device(const hn_analysis *a, hn_strings named, json_t *results,
                                      hone_error *err)
{
    static const char *const devices[] = {"npu", "gpu", "cpu", NULL};
    for (size_t i = 0; i < HN_COUNT(devices); i++) {
        hn_options options = *a->options;
        hn_analysis one = *a;
        one.options = &options;
        options.device = devices[i];
        options.target.providers = (hn_strings){0};
        for (size_t k = 0; k < a->options->target.providers.count; k++) {
            const char *name = a->options->target.providers.items[k];
            if (is_surveyed_on(name, devices[i]))
                HN_PUSH(a->arena, options.target.providers, name);
        }
        json_t *found = hn_put_array(hn_document_new(a->arena), "results"), *entry;
        HN_TRY(named.count || !devices[i] ? survey_each(&one, options.target.providers, found, err)
                                          : survey_unnamed(&one, found, err));
        size_t k;
        json_array_foreach (found, k, entry)
            if (!has_twin(results, entry))
                hn_put_shared(results, NULL, entry);
    }
    return HONE_OK;
}

static hone_status prepare(hn_analysis *a, hone_error *err)
{
    const hn_options *options = a->options;
    HN_TRY(hn_model_check(a->original, err));
    hn_model *sized = hn_model_clone_in(a->arena, a->original);
    a->model = sized;
    HN_TRY(hn_specialize(sized, &options->sizes, err));
    HN_TRY(hn_prepared_make(a->arena, sized, &a->subject, err));
    if (options->static_only)
        return HONE_OK;
    hone_error why;
    hone_status status = hn_target_open_runtime(a->arena, options, &a->runtime, &why);
    if (status == HONE_OK)
        return HONE_OK;
    a->runtime = NULL;
    a->no_runtime = hn_strdup(a->arena, why.message);
    return options->ort_lib ? hn_fail(err, status, "%s", why.message) : HONE_OK;
}

static hone_status analyze(hn_analysis *a, json_t *result, hone_error *err)
{
    const hn_model *model = a->original;
    const hn_options *options = a->options;
    hn_strings named = options->target.all ? (hn_strings){0} : options->target.providers;
    if (options->ep_options.count && (named.count != 1 || hn_is_cpu_provider(named.items[0])))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--ep-options are for one provider, and not the CPU's; name it with --ep");
    if (options->check_optim && options->level == HN_LEVEL_NONE)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--check-optim has nothing to check at --level none; drop one of the two");
    if (options->all_devices && options->device)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--device is given as all and as %s; drop one",
                       options->device);
    HN_TRY(prepare(a, err));

    json_t *metadata = hn_put_object(result, "metadata"), *entry;
    hn_put_string(metadata, "model_path", model->path);
    hn_put_int(metadata, "opset_version", hn_graph_opset(model->graph, HN_DOMAIN_ONNX));
    hn_put_operator_counts(&a->subject, metadata);
    json_t *results = hn_put_array(result, "results");
    HN_TRY(options->all_devices ? survey_each_device(a, named, results, err)
           : named.count        ? survey_each(a, named, results, err)
                                : survey_unnamed(a, results, err));
    if (options->no_information)
        hn_put_bool(result, "no_information", true);

    size_t i, runnable = 0;
    json_array_foreach (results, i, entry)
        runnable += hn_get_bool(entry, "runnable");
    hn_put_bool(result, "passed",
                named.count && !options->all_devices ? runnable == named.count : runnable > 0);
    return hn_put_patterns(a, named.count == 1 ? named.items[0] : NULL, result, err);
}

hone_status hn_analyze(const hn_model *model, const hn_options *options, json_t *result,
                       hone_error *err)
{
    hn_analysis a = {hn_arena_new(), options, .original = model};
    hone_status status = analyze(&a, result, err);
    hn_arena_free(a.arena);
    return status;
}
