#include "build/manifest.h"

#include <math.h>

#include "base/json.h"
#include "commands/common/drop_folders.h"
#include "os/file.h"

const char *const hn_stage_names[HN_STAGE_COUNT] = {"original", "optimized", "quantized"};

static hn_strings strings_in(hn_arena *arena, const json_t *array)
{
    hn_strings strings = {0};
    HN_EACH_JSON (item, array)
        if (json_is_string(item))
            HN_PUSH(arena, strings, json_string_value(item));
    return strings;
}

const hn_manifest *hn_manifest_load(hn_arena *arena, const char *path)
{
    const hn_mapping *file;
    if (hn_file_map(arena, path, &file, NULL) != HONE_OK)
        return NULL;
    json_t *document = hn_json_load(arena, file->bytes, JSON_ALLOW_NUL, NULL), *entry;
    if (!json_is_object(document))
        return NULL;
    const char *checksum = hn_strdup(arena, hn_get_string(document, "checksum")), *name;
    json_object_del(document, "checksum");
    if (!hn_streq(checksum, hn_hash_document(arena, document)))
        return NULL;
    hn_manifest manifest = {.document = document};
    json_object_foreach (hn_get(document, "steps"), name, entry) {
        hn_build_step step = {name, .keys = strings_in(arena, hn_get(entry, "keys"))};
        HN_EACH_JSON (item, hn_get(entry, "files"))
            HN_PUSH(arena, step.files,
                    (hn_file_print){hn_get_string(item, "name"), hn_get_int(item, "bytes"),
                                    hn_get_string(item, "xxh3_64")});
        HN_PUSH(arena, manifest.steps, step);
    }
    return HN_COPY(arena, hn_manifest, &manifest, 1);
}

const char *hn_manifest_print(hn_arena *arena, const hn_manifest *manifest)
{
    json_t *document = manifest->document;
    json_object_del(document, "steps"); /* so that they come last */
    hn_drop_folders(document);
    json_t *steps = hn_put_object(document, "steps");
    for (size_t i = 0; i < manifest->steps.count; i++) {
        const hn_build_step *step = &manifest->steps.items[i];
        json_t *entry = hn_put_object(steps, step->name);
        hn_put_strings(entry, "keys", step->keys);
        json_t *files = hn_put_array(entry, "files");
        for (size_t k = 0; k < step->files.count; k++)
            hn_put_file_print(files, step->files.items[k]);
    }
    hn_put_string(document, "checksum", hn_hash_document(arena, document));
    const char *text = hn_document_print(arena, document);
    json_object_del(document, "checksum");
    return text;
}

void hn_manifest_inherit(json_t *document, const hn_manifest *earlier)
{
    if (json_object_update_missing(document, earlier->document) != 0)
        hn_out_of_memory();
}

static hn_pace pace_of(const json_t *figures)
{
    const json_t *prompt = hn_get(figures, "prompt");
    return (hn_pace){.run = fmax(0, hn_get_real(hn_get(figures, "latency_ms"), "p50") / 1000),
                     fmax(0, hn_get_real(hn_get(prompt, "latency_ms"), "p50") / 1000)};
}

static void read_figures(hn_arena *arena, const json_t *chosen, hn_built *built)
{
    const json_t *comparison = hn_get(chosen, "comparison"),
                 *optimized = hn_get(built->stages, "optimized");
    built->is_compared = comparison != NULL;
    built->within_budget = hn_get_bool(comparison, "within_budget");
    built->held_out = hn_get_bool(comparison, "held_out");
    built->cut_short = hn_get_bool(comparison, "cut_short");
    built->summary = hn_get_string(comparison, "summary");
    HN_EACH_JSON (output, hn_get(comparison, "outputs"))
        if (hn_get_bool(output, "unproven"))
            HN_PUSH(arena, built->unproven, hn_get_string(output, "name"));
    built->unfinished = hn_get_bool(optimized, "unfinished");
    double to_beat = fmax(1, hn_get_real(hn_get(optimized, "speedup"), "median"));
    built->slower_than_float = hn_get_real(hn_get(chosen, "speedup"), "high") < to_beat;
    built->slower_on_prompt =
        hn_streq(hn_get_string(hn_get(hn_get(chosen, "prompt"), "speedup"), "verdict"), "slower");
    built->pace = pace_of(chosen);
    built->original_pace = pace_of(hn_get(built->stages, "original"));
}

hn_built hn_manifest_read(hn_arena *arena, const hn_manifest *manifest)
{
    const json_t *document = manifest->document;
    hn_built built = {.reason = hn_get_string(document, "reason"),
                      .next =
                          hn_get_optional(hn_get(hn_get(document, "search"), "next"), "summary"),
                      .kernels_file = hn_get_optional(hn_get(document, "kernels"), "file"),
                      .kernels_reason = hn_get_string(hn_get(document, "kernels"), "reason"),
                      .misses_budget = hn_get_bool(document, "misses_budget"),
                      .generated = strings_in(arena, hn_get(document, "generated")),
                      .is_timed = hn_get_bool(document, "measured"),
                      .ships_alone = json_array_size(hn_get(document, "ships_with")) == 0,
                      .stages = hn_get(document, "stages"),
                      .recipe = hn_get(document, "recipe")};
    for (int i = 0; i < HN_STAGE_COUNT; i++)
        if (hn_streq(hn_stage_names[i], hn_get_string(document, "chosen")))
            built.chosen = (hn_stage)i;
    read_figures(arena, hn_get(built.stages, hn_stage_names[built.chosen]), &built);
    const json_t *compiled = hn_get(built.stages, "compiled");
    built.compiled.tried = compiled != NULL;
    built.compiled.passed = hn_get_bool(compiled, "passed");
    built.compiled.validated = hn_get_bool(compiled, "validated");
    HN_EACH_JSON (file, hn_get(compiled, "files"))
        HN_PUSH(arena, built.compiled.files, hn_get_string(file, "path"));
    return built;
}

static void share(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        hn_put_shared(to, *keys, hn_get(from, *keys));
}

void hn_manifest_share_figures(const hn_manifest *manifest, json_t *report)
{
    static const char *const conditions[] = {"threads",   "inputs", "prompt", "guessed",
                                             "generated", "clock",  "busy",   NULL};
    static const char *const columns[] = {"name",    "outcome",    "chosen",      "nodes",
                                          "bytes",   "comparison", "budget_used", "latency_ms",
                                          "speedup", NULL};
    const json_t *document = manifest->document, *stages = hn_get(document, "stages");
    json_t *chosen = hn_get(stages, hn_get_string(document, "chosen")),
           *original = hn_get(stages, "original");
    if (hn_get(chosen, "comparison"))
        hn_put_shared(report, "comparison", hn_get(chosen, "comparison"));
    if (hn_get_bool(document, "measured")) {
        json_t *speed = hn_put_object(report, "speed");
        share(speed, document, conditions);
        hn_put_shared(speed, "model", chosen);
        hn_put_shared(speed, "reference", chosen == original ? NULL : original);
        hn_put_shared(speed, "speedup", hn_get(chosen, "speedup"));
    }
    const json_t *candidates = hn_get(hn_get(document, "search"), "candidates");
    json_t *rows = json_array_size(candidates) ? hn_put_array(report, "candidates") : NULL;
    HN_EACH_JSON (candidate, candidates)
        share(hn_put_object(rows, NULL), candidate, columns);
}
