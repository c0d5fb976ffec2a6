/* The last step of a build: the model to ship, and what is said about it. */
#include <math.h>

#include "build/job.h"
#include "commands/analyze/analyze.h"
#include "commands/common/drop_folders.h"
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

/* A compiled model names the files beside it in ways that only its provider knows, so it is copied
 * as it is, and shares them. The first of the files is the model. */
static hone_status ship(hn_build_job *job, hone_error *err)
{
    hn_build_folder *folder = &job->folder;
    hn_strings files = job->built.compiled.files;
    if (files.count) {
        HN_TRY(hn_build_folder_copy(folder, HN_SHIPPED_FILE,
                                    hn_build_folder_find(folder, files.items[0]), err));
    } else {
        HN_TRY(hn_build_folder_save(folder, HN_SHIPPED_FILE, job->chosen,
                                    job->plan.options.external_data, err));
        files = folder->fresh;
    }
    hn_put_strings(job->manifest, "ships_with",
                   (hn_strings){files.items + 1, .count = files.count - 1});
    return HONE_OK;
}

static hone_status write_document(hn_build_job *job, const char *name, const json_t *document,
                                  hone_error *err)
{
    const char *text = hn_document_print(job->arena, document);
    return hn_build_folder_write(&job->folder, name, hn_bytes_of(text), err);
}

static hone_status write_analysis(hn_build_job *job, hn_bench *bench, hone_error *err)
{
    const hn_optimize_options *optimize = &job->plan.options.optimize;
    hn_model shipped = *job->chosen;
    hn_analyze_request request = {&shipped, .level = optimize->level};
    /* The CPU has just run the model, so loading it again would tell nothing. */
    request.options.static_only = hn_is_cpu_provider(bench->target.provider) || job->problem ||
                                  hn_time_is_up(job->schedule.compile);
    shipped.path = request.options.static_only ? HN_SHIPPED_FILE : shipped.path;
    hn_analysis analysis;
    HN_TRY(hn_analyze(bench, request, &analysis, err));
    hn_put_strings(job->manifest, "unsupported",
                   hn_operators_that_are(HN_UNSUPPORTED, &analysis.prepared,
                                         &analysis.results.items[0].findings));
    json_t *document = hn_document_new(bench->arena);
    hn_put_string(document, "command", "analyze");
    hn_put_bool(document, "passed", analysis.passed);
    hn_put_analysis(document, &analysis);
    hn_drop_folders(document);
    return write_document(job, HN_ANALYSIS_FILE, document, err);
}

static hn_strings list_unchecked(const hn_build_job *job)
{
    hn_arena *arena = job->arena;
    const hn_built *built = &job->built;
    const hn_options *options = &job->plan.options;
    hn_strings list = {0};
    if (job->problem) {
        HN_PUSH(arena, list, "accuracy and speed, since the original does not run here");
        return list;
    }
    if (!options->inputs.data)
        HN_PUSH(arena, list,
                "real inputs: accuracy was checked on generated inputs only; give real ones with "
                "--input-data");
    else if (built->chosen == HN_QUANTIZED && !built->held_out)
        HN_PUSH(arena, list, "unseen samples, since there were too few to keep any back");
    for (size_t i = 0; i < built->generated.count; i++)
        HN_PUSH(arena, list,
                hn_format(arena, "real values of the input '%s', which was generated",
                          built->generated.items[i]));
    for (size_t i = 0; options->inputs.data && i < built->unproven.count; i++)
        HN_PUSH(arena, list,
                hn_format(arena, "the output '%s', which these samples never move",
                          built->unproven.items[i]));
    if (built->cut_short)
        HN_PUSH(arena, list, "the other held-out samples, for lack of time");
    if (built->unfinished)
        HN_PUSH(arena, list, "some rewrites, which were left out for lack of time");
    if (hn_build_compiles(options) && !built->compiled.tried)
        HN_PUSH(arena, list, "whether the model compiles, for lack of time");
    if (job->plan.off_target)
        HN_PUSH(arena, list,
                hn_format(arena,
                          "speed and accuracy on %s, which cannot run models here; accuracy was "
                          "checked on the CPU",
                          options->target.provider));
    else
        HN_PUSH(arena, list, "speed at other shapes, on other threads or other machines");
    if (built->compiled.passed && !built->compiled.validated)
        HN_PUSH(arena, list, "the compiled model, which was not run");
    return list;
}

static void put_fact(json_t *facts, const char *label, const char *text)
{
    json_t *fact = hn_put_object(facts, NULL);
    hn_put_string(fact, "label", label);
    hn_put_string(fact, "text", text);
}

/* What only a build's page has: a headline if it failed, some facts, and what is unchecked. */
static void put_own_facts(const hn_build_job *job, hn_strings unchecked, json_t *report)
{
    const hn_built *built = &job->built;
    if (!hn_build_passed(built))
        hn_put_string(report, "headline",
                      built->misses_budget ? "What was asked for misses the budget."
                                           : "The compiled model gives other answers.");
    json_t *facts = hn_put_array(report, "facts"), *list = hn_put_array(report, "unchecked");
    put_fact(
        facts, "Chosen",
        hn_format(job->arena, "the %s model: %s", hn_stage_names[built->chosen], built->reason));
    if (built->next)
        put_fact(facts, "Next", built->next);
    if (built->kernels_file)
        put_fact(facts, "Kernels",
                 hn_format(job->arena, "%s: %s", built->kernels_file, built->kernels_reason));
    put_fact(facts, "Target", job->plan.options.target.provider);
    for (size_t i = 0; i < unchecked.count; i++)
        hn_put_string(list, NULL,
                      hn_format(job->arena, "%c%s.", *unchecked.items[i] - 'a' + 'A',
                                unchecked.items[i] + 1));
}

static hone_status write_report(hn_build_job *job, hn_strings unchecked, hone_error *err)
{
    const hn_built *built = &job->built;
    const hn_options *options = &job->plan.options;
    hn_report_request request = {job->chosen,
                                 built->chosen == HN_ORIGINAL ? NULL : job->reference,
                                 &options->budget,
                                 options->repeat,
                                 .model_name = HN_SHIPPED_FILE,
                                 .reference_name = hn_build_file(job, "original"),
                                 .seconds = seconds_for_report(job),
                                 .is_brief = true,
                                 .not_measured = job->problem ? job->problem : job->plan.off_target,
                                 .is_compared = built->is_compared,
                                 .is_timed = built->is_timed,
                                 .paces = {built->pace, built->original_pace}};
    json_t *report = hn_document_new(job->arena);
    bool within_budget = hn_report(job->bench, request, report) || built->within_budget;
    hn_put_bool(report, "passed", within_budget && hn_build_passed(built));
    hn_manifest_share_figures(job->saved, report);
    put_own_facts(job, unchecked, report);
    hn_text page = {.arena = job->arena};
    hn_view_report_html(&page, report);
    return hn_build_folder_write(&job->folder, HN_REPORT_FILE, hn_bytes_of(hn_text_string(&page)),
                                 err);
}

hone_status hn_build_records(hn_build_job *job, const json_t *config, hone_error *err)
{
    hn_log(&job->plan.options.logger, HONE_LOG_INFO, "build", "analyzing and writing the report");
    HN_TRY(ship(job, err));
    HN_TRY(write_document(job, HN_CONFIG_FILE, config, err));
    hn_arena *scratch = hn_arena_new();
    hone_status status = write_analysis(job, hn_bench_copy(scratch, job->bench), err);
    hn_arena_free(scratch);
    HN_TRY(status);
    hn_strings unchecked = list_unchecked(job);
    hn_put_strings(job->manifest, "unchecked", unchecked);
    return write_report(job, unchecked, err);
}
