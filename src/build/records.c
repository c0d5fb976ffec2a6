/* The last step of a build: the model to ship, and what is said about it. */
#include <math.h>

#include "build/job.h"
#include "commands/analyze/analyze.h"
#include "commands/common/drop_folders.h"
#include "commands/report/report.h"
#include "os/file.h"
#include "os/system.h"

/* What the report may spend on measurements of its own. */
static const double report_seconds = 2;

static double seconds_for_report(const hn_build_job *job)
{
    const double none = 1e-6; /* since 0 stands for no limit */
    double deadline = job->schedule.report;
    return deadline > 0 ? fmax(none, fmin(report_seconds, deadline - hn_wall_time()))
                        : report_seconds;
}

static const json_t *chosen_figures(const hn_build_job *job)
{
    return hn_build_stage(job, hn_get_string(job->manifest, "chosen"));
}

/* A compiled model names the files beside it in ways that only its provider knows, so it is copied
 * as it is, and shares them. */
static hone_status copy_compiled(hn_build_job *job, const json_t *compiled, json_t *needs,
                                 hone_error *err)
{
    const char *name = hn_get_string(compiled, "file");
    const json_t *files = hn_get(compiled, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *other = hn_get_string(json_array_get(files, i), "path");
        if (!hn_streq(other, name))
            hn_put_string(needs, NULL, other);
    }
    const hn_mapping *file;
    HN_TRY(hn_file_map(job->arena, hn_build_folder_find(&job->folder, name), &file, err));
    return hn_build_folder_write(&job->folder, HN_SHIPPED_FILE, file->bytes, err);
}

static hone_status ship(hn_build_job *job, hone_error *err)
{
    json_t *needs = hn_put_array(job->manifest, "ships_with");
    const json_t *compiled = hn_build_stage(job, "compiled");
    if (hn_get(compiled, "file"))
        return copy_compiled(job, compiled, needs, err);
    HN_TRY(hn_build_folder_save(&job->folder, HN_SHIPPED_FILE, job->chosen,
                                job->plan.options.external_data, err));
    for (size_t i = 1; i < job->folder.fresh.count; i++)
        hn_put_string(needs, NULL, job->folder.fresh.items[i]);
    return HONE_OK;
}

static hone_status write_document(hn_build_job *job, const char *name, const json_t *document,
                                  hone_error *err)
{
    const char *text = hn_document_print(job->arena, document);
    return hn_build_folder_write(&job->folder, name, hn_bytes_of(text), err);
}

static hone_status analyze(hn_build_job *job, hone_error *err)
{
    hn_options options = job->onward;
    /* The CPU has just run the model, so loading it again would tell nothing. */
    options.static_only = hn_is_cpu_provider(options.provider) || job->problem ||
                          hn_time_is_up(job->schedule.compile);
    hn_model shipped = *job->chosen;
    shipped.path = options.static_only ? HN_SHIPPED_FILE : shipped.path;
    json_t *analysis = hn_document_new(job->arena);
    hn_put_string(analysis, "command", "analyze");
    hn_put_bool(analysis, "passed", true);
    HN_TRY(hn_analyze(&shipped, &options, analysis, err));
    hn_drop_folders(analysis);
    const json_t *result = json_array_get(hn_get(analysis, "results"), 0);
    json_t *unsupported = hn_get(hn_get(result, "classification"), "unsupported");
    hn_put_shared(job->manifest, "unsupported", unsupported);
    return write_document(job, HN_ANALYSIS_FILE, analysis, err);
}

static void list_gaps_in_evidence(const hn_build_job *job, const json_t *comparison, json_t *list)
{
    HN_EACH_JSON (name, hn_get(job->manifest, "generated"))
        hn_put_string(list, NULL,
                      hn_format(job->arena, "real values of the input '%s', which was generated",
                                json_string_value(name)));
    HN_EACH_JSON (output, hn_get(comparison, "outputs"))
        if (hn_get_bool(output, "unproven") && job->plan.options.input_data)
            hn_put_string(list, NULL,
                          hn_format(job->arena, "the output '%s', which these samples never move",
                                    hn_get_string(output, "name")));
    if (hn_get_bool(comparison, "cut_short"))
        hn_put_string(list, NULL, "the other held-out samples, for lack of time");
    if (hn_get_bool(hn_build_stage(job, "optimized"), "unfinished"))
        hn_put_string(list, NULL, "some rewrites, which were left out for lack of time");
    if (hn_build_compiles(&job->plan.options) && !hn_build_stage(job, "compiled"))
        hn_put_string(list, NULL, "whether the model compiles, for lack of time");
}

static void list_unchecked(const hn_build_job *job)
{
    json_t *list = hn_put_array(job->manifest, "unchecked");
    if (job->problem) {
        hn_put_string(list, NULL, "accuracy and speed, since the original does not run here");
        return;
    }
    const json_t *comparison = hn_get(chosen_figures(job), "comparison");
    if (!job->plan.options.input_data)
        hn_put_string(list, NULL,
                      "real inputs: accuracy was checked on generated inputs only; give real ones "
                      "with --input-data");
    else if (hn_get(job->manifest, "precision") && !hn_get_bool(comparison, "held_out"))
        hn_put_string(list, NULL, "unseen samples, since there were too few to keep any back");
    list_gaps_in_evidence(job, comparison, list);
    if (job->plan.off_target)
        hn_put_string(list, NULL,
                      hn_format(job->arena,
                                "speed and accuracy on %s, which cannot run models here; accuracy "
                                "was checked on the CPU",
                                job->plan.options.provider));
    else
        hn_put_string(list, NULL, "speed at other shapes, on other threads or other machines");
    const json_t *compiled = hn_build_stage(job, "compiled");
    if (hn_get(compiled, "file") && !hn_get_bool(compiled, "validated"))
        hn_put_string(list, NULL, "the compiled model, which was not run");
}

static void add_candidates(const hn_build_job *job, json_t *report)
{
    const json_t *candidates = hn_get(hn_get(job->manifest, "search"), "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        json_t *candidate = json_array_get(candidates, i);
        hn_report_add_candidate(report, hn_get_string(candidate, "name"), candidate,
                                hn_get_string(candidate, "outcome"),
                                hn_get_bool(candidate, "chosen"));
    }
}

static void add_own_facts(const hn_build_job *job, json_t *report)
{
    const json_t *manifest = job->manifest, *unchecked = hn_get(manifest, "unchecked");
    const char *chosen = hn_get_string(manifest, "chosen"),
               *why = hn_get_string(manifest, "reason");
    if (hn_get_bool(manifest, "misses_budget"))
        hn_report_set_verdict(report, false, "What was asked for misses the budget.");
    else if (!hn_get_bool(manifest, "passed"))
        hn_report_set_verdict(report, false, "The compiled model gives other answers.");
    hn_report_add_fact(report, "Chosen", hn_format(job->arena, "the %s model: %s", chosen, why));
    const json_t *next = hn_get(hn_get(manifest, "search"), "next");
    if (next)
        hn_report_add_fact(report, "Next", hn_get_string(next, "summary"));
    hn_report_add_fact(report, "Target", job->plan.options.provider);
    for (size_t i = 0; i < json_array_size(unchecked); i++) {
        char *text = hn_format(job->arena, "%s.", json_string_value(json_array_get(unchecked, i)));
        *text = (char)(*text - 'a' + 'A');
        hn_report_add_unchecked(report, text);
    }
    add_candidates(job, report);
}

static hone_status write_report(hn_build_job *job, hone_error *err)
{
    json_t *figures = hn_build_stage(job, hn_get_string(job->manifest, "chosen"));
    bool timed = hn_get_bool(job->manifest, "measured");
    bool changed = figures != hn_build_stage(job, "original");
    hn_report_request request = {.model = job->chosen,
                                 .reference = changed ? job->reference : NULL,
                                 .model_name = HN_SHIPPED_FILE,
                                 .reference_name = hn_build_file(job, "original"),
                                 .seconds = seconds_for_report(job),
                                 .omitted = HN_REPORT_LEVELS | HN_REPORT_BATCHES,
                                 .not_measured = job->problem ? job->problem : job->plan.off_target,
                                 .comparison = hn_get(figures, "comparison"),
                                 .timing = timed ? figures : NULL,
                                 .reference_timing =
                                     timed && changed ? hn_build_stage(job, "original") : NULL,
                                 .timed_on = timed ? job->manifest : NULL};
    json_t *report = hn_document_new(job->arena);
    hn_put_bool(report, "passed", true);
    hn_report(&request, &job->onward, report);
    add_own_facts(job, report);
    hn_text page = {.arena = job->arena};
    job->draw_page(&page, report);
    return hn_build_folder_write(&job->folder, HN_REPORT_FILE, hn_bytes_of(hn_text_string(&page)),
                                 err);
}

hone_status hn_build_records(hn_build_job *job, const json_t *config, hone_error *err)
{
    hn_log(&job->plan.options.logger, HONE_LOG_INFO, "build", "analyzing and writing the report");
    HN_TRY(ship(job, err));
    HN_TRY(write_document(job, HN_CONFIG_FILE, config, err));
    HN_TRY(analyze(job, err));
    list_unchecked(job);
    return write_report(job, err);
}
