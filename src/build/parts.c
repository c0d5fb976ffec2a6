#include "build/parts.h"

#include <math.h>

#include "build/job.h"
#include "commands/common/prepare.h"
#include "commands/common/testbed.h"
#include "commands/common/whole.h"
#include "format/format.h"
#include "options/config/apply.h"
#include "os/system.h"
#include "quality/measure.h"
#include "runtime/operators.h"

enum { MOST_PARTS = 3, MOST_TEXTS = 64 };

/* An encoder's error adds little to its decoder's. A part that still makes the whole miss its
 * budget gets a quarter of its share, and then stays float. */
static const double decoder_share = 0.75, tightening = 0.25, least_share = 0.1;

typedef struct part {
    const char *path, *name, *folder;
    double share;
    json_t *result; /* of its build; NULL until that is made for `share` */
    hn_built built;
} part;

typedef struct job {
    hn_arena *arena;
    hn_build_request request;
    hn_options options;  /* the flags over the config */
    hn_options prepared; /* those, with the samples of the whole */
    hn_strings originals;
    part parts[MOST_PARTS];
    hn_build_folder folder;
    hn_processor processor;
    double deadline;
} job;

#define EACH_PART(p, j) for (part *p = (j)->parts; p < (j)->parts + (j)->originals.count; p++)

/* Building the parts */

/* So that the part's config does not have it either. */
static void forget(hn_options *options, const char *flag)
{
    HN_KEEP_IF(options->given, i, !hn_streq(options->given.items[i].option->name, flag));
}

/* Labels judge the whole. Of the other limits, each goes to the part that has such outputs. */
static hn_options options_of(const job *j, const part *p)
{
    hn_options options = hn_options_copy(&j->options);
    options.given.items = HN_COPY(j->arena, hn_given, options.given.items, options.given.count);
    for (hn_measure_id m = 0; m < HN_MEASURE_COUNT; m++) {
        bool is_for_part = (m == HN_MEASURE_EMBEDDING) == (p == j->parts) || m == HN_MEASURE_COSINE;
        if (is_for_part && m != HN_MEASURE_ACCURACY)
            continue;
        options.budget.stated[m] = false;
        options.budget.limits[m] = 0;
        forget(&options, hn_measures[m]->flag);
    }
    options.inputs.labels = options.inputs.hub.metric = NULL;
    forget(&options, "labels");
    forget(&options, "metric");
    options.budget.share = p->share;
    options.build.no_quant |= p->share < least_share;
    const double for_the_whole = 0.3; /* of a part's time */
    size_t left = 0;
    for (const part *later = p; later < j->parts + j->originals.count; later++)
        left += !later->result;
    if (j->deadline > 0)
        options.build.time_limit =
            (int64_t)fmax(1, (j->deadline - hn_wall_time()) / ((double)left + for_the_whole));
    return options;
}

static hone_status build_part(job *j, part *p, hone_error *err)
{
    hn_log(&j->options.logger, HONE_LOG_INFO, "build", "building the part %s", p->name);
    hn_options options = options_of(j, p);
    hn_build_request request = {NULL, p->folder, &options, j->request.guard, .is_part = true};
    hn_arena *scratch = hn_arena_new();
    hn_model *model;
    json_t *result = hn_document_new(j->arena);
    bool passed;
    hone_status status = hn_model_open_in(scratch, p->path, &model, err);
    request.model = model;
    if (status == HONE_OK)
        status = hn_build(scratch, request, result, &passed, err);
    hn_arena_free(scratch);
    if (status != HONE_OK)
        return hn_fail(err, status, "%s: %s", p->name, hn_message(err));
    p->result = result;
    p->built = hn_manifest_read(j->arena, &(hn_manifest){.document = result});
    return HONE_OK;
}

/* Judging the whole */

static const char *file_of(const job *j, const part *p, const char *name)
{
    return hn_path_join(j->arena, p->folder, name);
}

/* Before compiling, since the whole runs on the CPU. */
static const char *chosen_of(const job *j, const part *p)
{
    return file_of(j, p,
                   hn_format(j->arena, "%s_%s.onnx", p->name, hn_stage_names[p->built.chosen]));
}

/* With `only`, the other parts are the original's. */
static hone_status judge(job *j, const part *only, bool with_kernels, hn_whole *out,
                         hone_error *err)
{
    const hn_input_options *inputs = &j->prepared.inputs;
    hn_split split = hn_split_samples(j->arena, hn_prepared_count(inputs), HN_FIT_AND_JUDGE,
                                      inputs->samples ? SIZE_MAX : HN_MOST_TO_FIT);
    size_t most = inputs->prepared->metric.name || inputs->samples ? SIZE_MAX : MOST_TEXTS;
    hn_whole_request request = {.reference = j->originals,
                                hn_options_copy(&j->options).target.custom_ops,
                                hn_picks_thin(j->arena, split.judging, most)};
    const char *kernels = NULL;
    EACH_PART (p, j) {
        bool is_kernel = with_kernels && p->built.kernels_file;
        kernels = is_kernel ? file_of(j, p, HN_KERNELS_LIBRARY) : kernels;
        HN_PUSH(j->arena, request.model,
                only && p != only ? p->path
                : is_kernel       ? file_of(j, p, p->built.kernels_file)
                                  : chosen_of(j, p));
    }
    if (kernels)
        HN_PUSH(j->arena, request.libraries, kernels);
    return hn_judge_whole(&j->prepared, request, out, err);
}

/* The quantized part that alone does most harm, or NULL. */
static hone_status find_worst(job *j, part **worst, hone_error *err)
{
    *worst = NULL;
    double most = -1;
    EACH_PART (p, j) {
        hn_whole alone;
        if (p->built.chosen != HN_QUANTIZED)
            continue;
        HN_TRY(judge(j, p, false, &alone, err));
        if (!(alone.kl <= most)) {
            most = alone.kl;
            *worst = p;
        }
    }
    return HONE_OK;
}

static hone_status build_within_budget(job *j, hn_whole *whole, hone_error *err)
{
    for (;;) {
        EACH_PART (p, j)
            HN_TRY(p->result ? HONE_OK : build_part(j, p, err));
        if (!j->prepared.inputs.prepared)
            return HONE_OK;
        HN_TRY(judge(j, NULL, false, whole, err));
        part *worst = NULL;
        if (!whole->within && j->options.recipe.precision == HN_PRECISION_AUTO)
            HN_TRY(find_worst(j, &worst, err));
        if (!worst)
            return HONE_OK;
        hn_log(&j->options.logger, HONE_LOG_INFO, "build",
               "together the parts use %.0f%% of the budget, so %s gets less of it",
               100 * whole->used, worst->name);
        worst->share = hn_time_is_up(j->deadline) ? least_share / 2 : worst->share * tightening;
        worst->result = NULL;
    }
}

/* The folder */

static const char *shipped_name(const job *j, const part *p, bool with_kernels)
{
    return hn_format(j->arena, "%s%s.onnx", p->name, with_kernels ? "_kernels" : "");
}

/* Saved anew, so that its weights get its name. */
static hone_status ship_model(job *j, const char *path, const char *name, json_t *files,
                              hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open_in(j->arena, path, &model, err));
    hn_put_string(files, NULL, name);
    return hn_build_folder_save(&j->folder, name, model, j->options.external_data, err);
}

/* A compiled model names its files in ways that only its provider knows. The first is itself. */
static hone_status ship_part(job *j, const part *p, json_t *files, hone_error *err)
{
    hn_strings compiled = p->built.compiled.files;
    const char *name = shipped_name(j, p, false);
    if (!compiled.count)
        return ship_model(j, file_of(j, p, HN_SHIPPED_FILE), name, files, err);
    hn_put_string(files, NULL, name);
    for (size_t i = 0; i < compiled.count; i++)
        HN_TRY(hn_build_folder_copy(&j->folder, i ? compiled.items[i] : name,
                                    file_of(j, p, compiled.items[i]), err));
    return HONE_OK;
}

static int64_t size_of(const char *path)
{
    hn_model *model;
    if (hn_model_open(path, &model, NULL) != HONE_OK)
        return 0;
    int64_t size = (int64_t)hn_model_encoded_size(model);
    hn_model_free(model);
    return size;
}

static hone_status ship_kernels(job *j, json_t *result, hone_error *err)
{
    const part *first = NULL;
    EACH_PART (p, j)
        first = !first && p->built.kernels_file ? p : first;
    hn_put_shared(result, "kernels", NULL);
    if (!first || !j->prepared.inputs.prepared)
        return HONE_OK;
    hn_whole whole;
    HN_TRY(judge(j, NULL, true, &whole, err));
    json_t *record = hn_put_object(result, "kernels");
    hn_put_whole(record, &whole);
    if (!whole.within) {
        hn_log(&j->options.logger, HONE_LOG_INFO, "build",
               "with hone's kernels the whole misses its budget, so they are left out");
        return HONE_OK;
    }
    json_t *files = hn_put_array(record, "files");
    int64_t bytes = 0;
    EACH_PART (p, j) {
        const char *path =
            file_of(j, p, p->built.kernels_file ? p->built.kernels_file : HN_SHIPPED_FILE);
        bytes += size_of(path);
        if (p->built.kernels_file)
            HN_TRY(ship_model(j, path, shipped_name(j, p, true), files, err));
        else
            hn_put_string(files, NULL, shipped_name(j, p, false));
    }
    hn_put_int(record, "bytes", bytes);
    hn_put_string(record, "library", HN_KERNELS_LIBRARY);
    return hn_build_folder_write(&j->folder, HN_KERNELS_LIBRARY, hn_kernels_library(), err);
}

static hone_status ship(job *j, json_t *result, hone_error *err)
{
    json_t *files = hn_put_array(result, "files"), *parts = hn_put_object(result, "parts");
    int64_t before = 0, after = 0;
    EACH_PART (p, j) {
        HN_TRY(ship_part(j, p, files, err));
        hn_put_string(parts, p->name, hn_format(j->arena, "parts/%s", p->name));
        before += size_of(p->path);
        after += size_of(chosen_of(j, p));
    }
    hn_put_int(hn_put_object(result, "original"), "bytes", before);
    hn_put_int(result, "bytes", after);
    json_t *needed = hn_put_array(result, "ships_with");
    for (size_t i = 0; i < j->folder.fresh.count; i++)
        if (!hn_ends_with_nocase(j->folder.fresh.items[i], ".onnx"))
            hn_put_string(needed, NULL, j->folder.fresh.items[i]);
    HN_TRY(ship_kernels(j, result, err));
    HN_TRY(hn_write_processor(&j->folder, &j->processor, err));
    const hn_manifest *saved;
    HN_TRY(hn_build_folder_finish(&j->folder, "parts", (hn_strings){0}, &saved, err));
    return hn_build_folder_publish(&j->folder, NULL, err);
}

static hone_status open_folder(job *j, json_t *result, hone_error *err)
{
    j->folder = (hn_build_folder){j->arena, j->request.folder, .guard = j->request.guard,
                                  .manifest.document = result};
    HN_TRY(hn_build_folder_open(&j->folder, false, err));
    HN_TRY(hn_build_folder_check(&j->folder, HN_MANIFEST_FILE, err));
    const char *place = hn_path_join(j->arena, j->request.folder, "parts");
    EACH_PART (p, j) {
        const char *path = j->originals.items[p - j->parts], *name = hn_path_stem(j->arena, path);
        *p = (part){path, name, hn_path_join(j->arena, place, name),
                    .share = p == j->parts ? 1 : decoder_share};
        HN_TRY(hn_build_folder_check(&j->folder, shipped_name(j, p, false), err));
    }
    return hn_plan_processor(&j->folder, j->prepared.inputs.processor, &j->processor, err);
}

static hone_status prepare(job *j, hone_error *err)
{
    const hn_options *flags = j->request.flags, *options = &j->options;
    json_t *origin;
    HN_TRY(hn_config_apply(j->arena, flags, flags->build.trust_config, &j->options, &origin, err));
    if (options->recipe.calibration_save || options->recipe.calibration_load.count ||
        options->budget.custom || options->budget.kinds.count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "statistics, --output-kind and your own measure are for one file, and this "
                       "model has %zu; build its parts one by one",
                       j->originals.count);
    j->prepared = hn_options_copy(options);
    HN_TRY(hn_prepare_samples(j->arena, hn_preparing_to_quantize(j->request.model, options),
                              &j->prepared, err));
    if (options->inputs.data && !j->prepared.inputs.prepared)
        return hn_fail(err, HONE_ERROR_DATA, "cannot use '%s': " HN_PARTS_NEED,
                       options->inputs.data);
    return HONE_OK;
}

hone_status hn_build_parts(hn_arena *arena, hn_build_request request, hn_strings paths,
                           json_t *result, bool *passed, hone_error *err)
{
    double start = hn_wall_time();
    job *j = HN_NEW(arena, job);
    *j = (job){arena, request, .originals = paths};
    HN_TRY(prepare(j, err));
    j->deadline = j->options.build.time_limit ? start + (double)j->options.build.time_limit : 0;
    hn_put_int(result, "manifest_version", HN_MANIFEST_VERSION);
    hn_put_string(result, "hone_version", HONE_VERSION);
    HN_TRY(open_folder(j, result, err));
    hn_whole whole = {.within = true};
    HN_TRY(build_within_budget(j, &whole, err));
    /* As for one file, a stated precision only warns of the default budget. */
    *passed = whole.within ||
              (hn_states_quantization(&j->options) && !hn_budget_is_stated(&j->options.budget));
    EACH_PART (p, j)
        *passed &= hn_build_passed(&p->built);
    hn_put_bool(result, "passed", *passed);
    json_t *unchecked = hn_put_array(result, "unchecked");
    if (whole.samples)
        hn_put_whole(result, &whole);
    else
        hn_put_string(unchecked, NULL,
                      "the parts together, and real inputs; give them with --input-data");
    if (!hn_is_cpu_provider(j->options.target.provider))
        hn_put_string(unchecked, NULL, "the parts together on the target; they ran on the CPU");
    HN_TRY(ship(j, result, err));
    /* These are of this run, or may hold this machine's paths. */
    hn_put_string(result, "output", request.folder);
    EACH_PART (p, j)
        hn_put_shared(hn_get(result, "parts"), p->name, p->result);
    return HONE_OK;
}
