/* Calibrates as a JSON job says, saves the statistics, and prints each value's ranges.
 *
 * {"model", "save", "load": [...], "data", "indices": [...], "watches": [[name, histogram, axis]]}
 * An axis of null asks for no channels. */
#include <jansson.h>
#include <stdio.h>

#include "format/format.h"
#include "os/system.h"
#include "quant/algorithms/ranges.h"

static const char *text(const json_t *job, const char *key)
{
    return json_string_value(json_object_get(job, key));
}

static hn_watches watches_of(hn_arena *arena, const json_t *list)
{
    hn_watches watches = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *watch = json_array_get(list, i), *axis = json_array_get(watch, 2);
        HN_PUSH(arena, watches,
                (hn_watch){json_string_value(json_array_get(watch, 0)),
                           json_is_true(json_array_get(watch, 1)), json_is_integer(axis),
                           .axis = (int)json_integer_value(axis)});
    }
    return watches;
}

static void note_progress(void *user, size_t done, size_t total)
{
    json_array_append_new(user, json_pack("[II]", (json_int_t)done, (json_int_t)total));
}

static hone_status observe(hn_calibration *calibration, const json_t *request,
                           hn_calibration_job job, hone_error *err)
{
    hn_arena *arena = calibration->arena;
    const json_t *chosen = json_object_get(request, "indices");
    size_t *indices = HN_ARRAY(arena, size_t, json_array_size(chosen));
    for (size_t i = 0; i < json_array_size(chosen); i++)
        indices[i] = (size_t)json_integer_value(json_array_get(chosen, i));
    HN_TRY(hn_runtime_open(arena, NULL, NULL, &job.runtime, err));
    HN_TRY(hn_samples_open(arena, job.model, (hn_sample_options){.path = text(request, "data")},
                           &job.samples, err));
    job.indices = chosen ? indices : NULL;
    job.count = chosen ? json_array_size(chosen) : hn_samples_count(job.samples);
    return hn_calibration_run(calibration, &job, err);
}

static json_t *ranges_of(const hn_calibration *calibration)
{
    json_t *all = json_object();
    for (size_t i = 0; i < calibration->values.count; i++) {
        const char *name = calibration->values.items[i]->name;
        const hn_observed *observed = hn_calibration_find(calibration, name);
        json_t *ranges = json_array();
        for (int method = HN_RANGE_MINMAX; observed && method <= HN_RANGE_MSE; method++) {
            hn_quant_recipe recipe = {
                .activation_type = HN_UINT8, .method = method, .percentile = 99.9};
            hn_range range = hn_range_of(observed, NULL, &recipe);
            json_array_append_new(ranges, json_pack("[ff]", range.low, range.high));
        }
        json_object_set_new(all, name, ranges);
    }
    return all;
}

static hone_status perform(hn_arena *arena, const json_t *request, json_t *result, hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open(text(request, "model"), &model, err));
    hn_calibration *calibration = hn_calibration_new(model->arena, model);
    hn_arena_hold(arena, model->arena);
    hn_model_free(model);
    hn_calibration_job job = {.model = model,
                              .watches = watches_of(arena, json_object_get(request, "watches")),
                              .progress = note_progress,
                              .user = json_object_get(result, "progress")};
    const json_t *files = json_object_get(request, "load");
    for (size_t i = 0; i < json_array_size(files); i++)
        HN_TRY(hn_calibration_load(calibration, json_string_value(json_array_get(files, i)), err));
    HN_TRY(files ? hn_calibration_covers(calibration, job.watches, err)
                 : observe(calibration, request, job, err));
    json_object_set_new(result, "ranges", ranges_of(calibration));
    json_object_set_new(result, "peak_memory", json_integer((json_int_t)hn_peak_memory()));
    return hn_calibration_save(calibration, NULL, text(request, "save"), err);
}

int main(int argc, char **argv)
{
    json_t *request = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL;
    json_t *result = json_pack("{s[]}", "progress");
    hn_arena *arena = hn_arena_new();
    hone_error err;
    hone_status status = perform(arena, request, result, &err);
    if (status == HONE_OK)
        json_dumpf(result, stdout, 0);
    else
        (void)fputs(err.message, stderr);
    hn_arena_free(arena);
    json_decref(request);
    json_decref(result);
    return status == HONE_OK ? 0 : 2;
}
