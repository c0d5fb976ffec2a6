#include "commands/analyze/analyze.h"

#include "commands/common/target.h"
#include "commands/sys/probe.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/context.h"
#include "passes/specialize.h"
#include "runtime/placement.h"

/* A provider compiles the model as it places it, which for a large one takes minutes. */
enum { PATIENCE_SECONDS = 900 };

static hone_status prepare(hn_bench *bench, hn_analysis *a, hone_error *err)
{
    HN_TRY(hn_model_check(a->request.model, err));
    hn_model *sized = hn_model_clone_in(bench->arena, a->request.model);
    a->model = sized;
    HN_TRY(hn_specialize(sized, &bench->inputs.sizes, err));
    HN_TRY(hn_prepared_make(bench->arena, sized, &a->prepared, err));
    hone_error why;
    hone_status status = a->request.options.static_only ? HONE_OK : hn_bench_open(bench, &why);
    if (status == HONE_OK)
        return HONE_OK;
    a->no_runtime = hn_strdup(bench->arena, why.message);
    return hn_names_libraries(&bench->target) ? hn_fail(err, status, "%s", why.message) : HONE_OK;
}

/* One provider */

static const char *device_of(hn_provider provider)
{
    const hn_support_table *table = hn_support_table_of(provider.name);
    const char *device = table ? hn_support_device(table, provider.device) : NULL;
    return device ? device : provider.device ? provider.device : "auto";
}

/* `not_asked` says why the provider itself was not, unless nobody wanted it to be. */
static hone_status ask_table(const hn_analysis *a, hn_provider provider, const char *not_asked,
                             hn_provider_result *out, hone_error *err)
{
    if (not_asked && !hn_support_table_of(provider.name))
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", not_asked);
    if (!hn_support_table_of(provider.name))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "hone has no table of operators for %s; drop --static to ask the provider",
                       provider.name);
    *out = (hn_provider_result){provider.name, device_of(provider), NULL, not_asked,
                                hn_findings_by_table(&a->prepared, provider)};
    return HONE_OK;
}

static const char *runtime_name(const hn_bench *bench)
{
    return hn_format(bench->arena, "ONNX Runtime %s", hn_runtime_version(bench->runtime));
}

static hone_status ask_here(const hn_bench *bench, const hn_analysis *a, hn_provider provider,
                            hn_provider_result *out, hone_error *err)
{
    hn_provider_info info = hn_runtime_find_provider(bench->arena, bench->runtime, provider);
    if (info.readiness == HN_PROVIDER_MISSING ||
        (info.readiness == HN_PROVIDER_COMPILES && hn_compiled_for(a->model)))
        return ask_table(a, provider, info.problem, out, err);
    *out = (hn_provider_result){
        provider.name, info.devices.count ? info.devices.items[0].kind : device_of(provider),
        .asked = runtime_name(bench)};
    if (info.library && info.version)
        out->asked = hn_format(bench->arena, "%s with its plugin %s", out->asked, info.version);
    return hn_findings_by_runtime(&a->prepared, bench->runtime, provider, &out->findings, err);
}

hone_status hn_analyze_in_child(hn_bench *bench, const hn_child_request *request,
                                const hn_model *model, json_t *answer, hone_error *err)
{
    const hn_target_options *target = &request->options.target;
    hn_analysis a = {.request.model = model};
    hn_provider_result result;
    HN_TRY(prepare(bench, &a, err));
    HN_TRY(ask_here(bench, &a, (hn_provider){target->provider, target->device, target->settings},
                    &result, err));
    hn_put_string(answer, "device", result.device);
    hn_put_string(answer, "asked", result.asked);
    hn_put_string(answer, "not_asked", result.not_asked);
    hn_put_string(answer, "problem", result.findings.problem);
    hn_put_int(answer, "partitions", (int64_t)result.findings.partitions);
    json_t *findings = hn_put_array(answer, "findings");
    for (size_t i = 0; i < a.prepared.nodes.count; i++) {
        const hn_finding *found = &result.findings.findings[i];
        json_t *entry = hn_put_object(findings, NULL);
        hn_put_int(entry, "support", found->support);
        hn_put_int(entry, "reason", found->reason);
        hn_put_string(entry, "detail", found->detail);
        hn_put_string(entry, "fix", found->fix);
        hn_put_bool(entry, "by_runtime", found->by_runtime);
    }
    return HONE_OK;
}

static hone_status read_answer(const hn_prepared *prepared, const json_t *answer,
                               hn_provider_result *out, hone_error *err)
{
    HN_VEC(hn_finding) findings = {0};
    HN_EACH_JSON (entry, hn_get(answer, "findings"))
        HN_PUSH(prepared->arena, findings,
                (hn_finding){(hn_node_support)hn_get_int(entry, "support"),
                             (hn_support_reason)hn_get_int(entry, "reason"),
                             hn_get_optional(entry, "detail"), hn_get_optional(entry, "fix"),
                             hn_get_bool(entry, "by_runtime")});
    if (findings.count != prepared->nodes.count)
        return hn_fail(err, HONE_ERROR_IO, "the model's file changed while it was analyzed");
    *out = (hn_provider_result){out->name,
                                hn_get_string(answer, "device"),
                                hn_get_optional(answer, "asked"),
                                hn_get_optional(answer, "not_asked"),
                                {findings.items, (size_t)hn_get_int(answer, "partitions"),
                                 hn_get_optional(answer, "problem")}};
    return HONE_OK;
}

static hone_status ask_child(const hn_bench *bench, const hn_analysis *a, hn_provider provider,
                             hn_provider_result *out, hone_error *err)
{
    hn_log(&bench->logger, HONE_LOG_INFO, "analyze", "asking %s", provider.name);
    hn_bench *one = hn_bench_copy(bench->arena, bench);
    hn_target_narrow(one, provider);
    hn_target_use_runtime(one, hn_runtime_path(bench->runtime));
    hn_child_request request = hn_child_request_for(one, "analyze");
    request.samples_for = NULL;
    HN_TRY(hn_child_give_model(one, a->request.model, &request, err));
    hn_child_end end = hn_child_run(one, &request, PATIENCE_SECONDS);
    *out = (hn_provider_result){provider.name, device_of(provider), .asked = runtime_name(bench)};
    if (end.answer)
        return read_answer(&a->prepared, end.answer, out, err);
    if (!end.died)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", end.problem);
    out->findings = hn_findings_by_table(&a->prepared, provider);
    hn_findings_fail_load(
        &a->prepared, &out->findings,
        hn_format(bench->arena, "%s was loading the model: %s", provider.name, end.problem));
    return HONE_OK;
}

/* Whether looking for the provider would load any code but the runtime's. */
static bool may_be_here(const hn_bench *bench, const char *name)
{
    hn_sources sources = hn_runtime_sources(bench->arena, bench->runtime);
    for (size_t i = 0; i < sources.count; i++) {
        if (hn_streq(sources.items[i].name, name) || hn_source_may_have_any_name(sources.items[i]))
            return true;
    }
    return false;
}

static hone_status ask(const hn_bench *bench, const hn_analysis *a, const char *name,
                       hn_provider_result *out, hone_error *err)
{
    hn_provider provider = {name, bench->target.device, bench->target.settings};
    hn_cancel_point(&bench->logger);
    if (!bench->runtime)
        return ask_table(a, provider, a->no_runtime, out, err);
    if (hn_is_cpu_provider(name) || !may_be_here(bench, name))
        return ask_here(bench, a, provider, out, err);
    if (!hn_runtime_reports_placement(bench->runtime))
        return ask_table(a, provider, "before 1.24, ONNX Runtime does not say where nodes run", out,
                         err);
    if (bench->children.in_process || !hn_can_start_child(bench))
        return ask_here(bench, a, provider, out, err);
    return ask_child(bench, a, provider, out, err);
}

/* Which providers */

static void add_tabled(const hn_bench *bench, hn_strings *names)
{
    size_t count;
    const hn_support_table *tables = hn_support_tables(&count);
    for (size_t i = 0; i < count; i++)
        if (hn_support_device(&tables[i], bench->target.device))
            hn_strings_add_once(bench->arena, names, tables[i].provider);
}

/* A plugin that hone does not know tells its names only once it is loaded. */
static void add_names_in(const hn_bench *bench, hn_source source, hn_strings *names)
{
    hn_bench one = *bench;
    hn_target_narrow(&one, (hn_provider){source.name, .settings = bench->target.settings});
    hn_provider_infos found = hn_probe_providers(&one);
    for (const hn_provider_info *info = found.items; info < found.items + found.count; info++) {
        if (info->readiness == HN_PROVIDER_MISSING)
            hn_log(&bench->logger, HONE_LOG_WARNING, "analyze", "%s is left out: %s", info->name,
                   info->problem);
        else
            hn_strings_add_once(bench->arena, names, info->name);
    }
}

static void add_installed(const hn_bench *bench, hn_strings *names)
{
    hn_sources sources =
        bench->runtime ? hn_runtime_sources(bench->arena, bench->runtime) : (hn_sources){0};
    for (size_t i = 0; i < sources.count; i++) {
        hn_source source = sources.items[i];
        const hn_known_provider *known = hn_known_provider_named(source.name);
        if (known && hn_known_provider_serves(known, bench->target.device))
            hn_strings_add_once(bench->arena, names, source.name);
        else if (!known && hn_source_runs_models(source))
            add_names_in(bench, source, names);
    }
}

static hone_status ask_each(const hn_bench *bench, const hn_analysis *a, hn_strings names,
                            hn_provider_results *results, hone_error *err)
{
    for (size_t i = 0; i < names.count; i++) {
        hn_provider_result result;
        HN_TRY(ask(bench, a, names.items[i], &result, err));
        HN_PUSH(bench->arena, *results, result);
    }
    return HONE_OK;
}

static hone_status ask_unnamed(const hn_bench *bench, const hn_analysis *a,
                               hn_provider_results *results, hone_error *err)
{
    const hn_target_options *target = &bench->target;
    hn_strings names = {0};
    if (target->all)
        add_tabled(bench, &names);
    else if (hn_known_provider_serves(hn_known_provider_named(HN_CPU_PROVIDER), target->device))
        HN_PUSH(bench->arena, names, HN_CPU_PROVIDER);
    for (size_t i = 0; i < target->providers.count; i++) /* beside "all" */
        hn_strings_add_once(bench->arena, &names, target->providers.items[i]);
    HN_TRY(ask_each(bench, a, names, results, err));

    /* Of those that nobody named, the ones that do not answer are left out. */
    size_t asked = names.count;
    add_installed(bench, &names);
    for (size_t i = asked; i < names.count; i++) {
        hn_provider_result result;
        hone_error why;
        const char *absent = ask(bench, a, names.items[i], &result, &why) != HONE_OK
                                 ? why.message
                                 : result.not_asked;
        if (absent)
            hn_log(&bench->logger, HONE_LOG_WARNING, "analyze", "%s", absent);
        else
            HN_PUSH(bench->arena, *results, result);
    }
    if (results->count)
        return HONE_OK;
    names.count = 0;
    add_tabled(bench, &names);
    return ask_each(bench, a, names, results, err);
}

/* Of a plugin that hone does not know, only the usual device can be asked for. */
static bool can_be_asked_for(const char *name, const char *device)
{
    const hn_support_table *table = hn_support_table_of(name);
    const hn_known_provider *known = hn_known_provider_named(name);
    if (!device)
        return !known;
    return table ? hn_support_device(table, device) != NULL
                 : known && hn_known_provider_serves(known, device);
}

static void add_once(hn_arena *arena, hn_provider_results *results, hn_provider_result result)
{
    for (size_t i = 0; i < results->count; i++)
        if (hn_streq(results->items[i].name, result.name) &&
            hn_streq(results->items[i].device, result.device))
            return;
    HN_PUSH(arena, *results, result);
}

static hone_status ask_on_each_device(const hn_bench *bench, hn_analysis *a, bool any_named,
                                      hone_error *err)
{
    static const char *const devices[] = {"npu", "gpu", "cpu", NULL};
    for (size_t i = 0; i < HN_COUNT(devices); i++) {
        hn_bench one = *bench;
        one.target.device = devices[i];
        one.target.providers = (hn_strings){0};
        for (size_t k = 0; k < bench->target.providers.count; k++)
            if (can_be_asked_for(bench->target.providers.items[k], devices[i]))
                HN_PUSH(bench->arena, one.target.providers, bench->target.providers.items[k]);
        hn_provider_results found = {0};
        HN_TRY(any_named || !devices[i] ? ask_each(&one, a, one.target.providers, &found, err)
                                        : ask_unnamed(&one, a, &found, err));
        for (size_t k = 0; k < found.count; k++)
            add_once(bench->arena, &a->results, found.items[k]);
    }
    return HONE_OK;
}

/* The stage */

bool hn_is_runnable(const hn_prepared *prepared, const hn_provider_findings *findings)
{
    bool has[HN_NODE_SUPPORT_COUNT] = {0};
    for (size_t i = 0; i < prepared->nodes.count; i++)
        has[findings->findings[i].support] = true;
    return !findings->problem && !has[HN_UNSUPPORTED] &&
           (findings->partitions || has[HN_UNDECIDED] || !has[HN_PARTIAL]);
}

hone_status hn_analyze(hn_bench *bench, hn_analyze_request request, hn_analysis *a, hone_error *err)
{
    const hn_target_options *target = &bench->target;
    hn_strings named = target->all ? (hn_strings){0} : target->providers;
    bool all_devices = request.options.all_devices;
    *a = (hn_analysis){request, .only = named.count == 1 ? named.items[0] : NULL};
    if (target->settings.count && hn_is_cpu_provider(a->only))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--ep-options are for one provider, and not the CPU's; name it with --ep");
    if (request.check_optim && request.level == HN_LEVEL_NONE)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--check-optim has nothing to check at --level none; drop one of the two");
    if (all_devices && target->device)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--device is given as all and as %s; drop one",
                       target->device);
    HN_TRY(prepare(bench, a, err));
    HN_TRY(all_devices   ? ask_on_each_device(bench, a, named.count > 0, err)
           : named.count ? ask_each(bench, a, named, &a->results, err)
                         : ask_unnamed(bench, a, &a->results, err));
    size_t runnable = 0;
    for (size_t i = 0; i < a->results.count; i++)
        runnable += hn_is_runnable(&a->prepared, &a->results.items[i].findings);
    a->passed = named.count && !all_devices ? runnable == named.count : runnable > 0;
    return request.level == HN_LEVEL_NONE ? HONE_OK : hn_find_patterns(bench, a, err);
}
