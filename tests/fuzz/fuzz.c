#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "data/labels.h"
#include "format/format.h"
#include "hone/memory.h"
#include "os/file.h"
#include "os/path.h"
#include "os/temporary.h"

void fuzz_require(bool holds, const char *promise, const char *detail)
{
    if (holds)
        return;
    (void)fprintf(stderr, "broken promise: %s\n%s\n", promise, detail);
    abort();
}

const char *fuzz_file(hn_arena *arena, const char *name, hn_bytes content)
{
    const char *folder;
    hone_error err = {{0}};
    fuzz_require(hn_temporary_folder(arena, &folder, &err) == HONE_OK, "a folder", err.message);
    const char *path = hn_path_join(arena, folder, name);
    if (content.size)
        fuzz_require(hn_file_write(path, content, (hn_privacy){0}, &err) == HONE_OK, "a file",
                     err.message);
    return path;
}

/* The corpus of statistics holds this model's fingerprint. */
static const char model_text[] = "<ir_version: 9, opset_import: [\"\" : 17]>\n"
                                 "g (float[1, 2, 2, 2] x) => (float[1, 2] y)\n"
                                 "<float[2, 2, 1, 1] k = {1, -2, 0.5, 3}, float[2] b = {1, -1},"
                                 "float[2, 2] w = {2, 1, -1, 4}>\n"
                                 "{\n"
                                 "c = Conv (x, k, b)\n"
                                 "r = Relu (c)\n"
                                 "d = Conv (r, k, b)\n"
                                 "p = GlobalAveragePool (d)\n"
                                 "f = Flatten (p)\n"
                                 "y = MatMul (f, w)\n"
                                 "}\n";

static void free_model(void *model)
{
    hone_model_free(model);
}

hone_model *fuzz_model(hn_arena *arena)
{
    hone_model *model;
    hone_error err = {{0}};
    hone_status status = hone_model_from_bytes(&model, model_text, strlen(model_text), NULL, &err);
    fuzz_require(status == HONE_OK, "a model", err.message);
    hn_arena_defer(arena, free_model, model);
    return model;
}

static void free_options(void *options)
{
    hone_options_free(options);
}

hone_options *fuzz_options(hn_arena *arena, const fuzz_setting *settings)
{
    hone_options *options;
    hone_error err = {{0}};
    fuzz_require(hone_options_new(&options, &err) == HONE_OK, "options", err.message);
    hn_arena_defer(arena, free_options, options);
    (void)hone_options_set(options, "no-verify", "true", NULL);
    for (const fuzz_setting *s = settings; s && s->name; s++)
        fuzz_require(hone_options_set(options, s->name, s->value, &err) == HONE_OK, "a setting",
                     err.message);
    return options;
}

static void check_sample(hn_arena *arena, const hn_model_inputs *inputs, const hn_record *sample)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const hn_model_input *input = &inputs->items[i];
        const hn_datum *datum = hn_record_find(sample, input->name);
        fuzz_require(datum != NULL, "a sample has every input", input->name);
        if (datum && input->type->kind == HN_TYPE_TENSOR)
            fuzz_require(!hn_type_contradicts(hn_type_of_tensor(arena, datum->tensor), input->type),
                         "a sample fits its input", input->name);
    }
}

void fuzz_samples(hn_arena *arena, const char *path, const char *inputs)
{
    const char *text = hn_format(arena,
                                 "<ir_version: 9, opset_import: [\"\" : 17]>\n"
                                 "g (%s) => (float y) { y = Constant <value = float {0}> () }",
                                 inputs);
    hn_model *model;
    hone_error err = {{0}};
    fuzz_require(hn_model_parse_text(hn_bytes_of(text), &model, &err) == HONE_OK, "a model",
                 err.message);
    hn_arena_hold(arena, model->arena);
    hn_model_free(model);
    hn_samples *samples;
    if (hn_samples_open(arena, model, (hn_sample_options){.path = path}, &samples, &err) != HONE_OK)
        return;
    const hn_labels *labels;
    (void)hn_labels_open(arena, samples, NULL, NULL, &labels, &err);
    for (size_t i = 0; i < hn_samples_count(samples); i++) {
        hn_record record;
        if (hn_samples_get(samples, i, arena, &record, &err) == HONE_OK)
            check_sample(arena, hn_samples_inputs(samples), &record);
        if (labels)
            (void)hn_labels_get(labels, i, hn_labels_per_sample(labels) - 1);
    }
}

void fuzz_round_trip(hn_arena *arena, const hn_model *model)
{
    hn_text text = {.arena = arena};
    hn_model_print(&text, model, (hn_print_options){.most_elements = 64});

    hn_bytes first, second;
    hn_model *again;
    hone_error err = {{0}};
    fuzz_require(hn_model_encode(arena, model, NULL, NULL, &first, &err) == HONE_OK,
                 "a model encodes", err.message);
    fuzz_require(hn_model_from_memory(first, NULL, &again, &err) == HONE_OK,
                 "an encoding is accepted", err.message);
    fuzz_require(hn_model_encode(arena, again, NULL, NULL, &second, &err) == HONE_OK &&
                     first.size == second.size && memcmp(first.data, second.data, first.size) == 0,
                 "an encoding reads back to itself", hn_text_string(&text));
    hn_model_free(again);
}

static hone_status guarded(hn_bytes input)
{
    HN_ENTER(NULL);
    hn_arena *arena = hn_arena_new();
    fuzz(arena, input);
    hn_arena_free(arena);
    return HN_LEAVE(HONE_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* An input that asks for more memory than there is must be refused for what it says. */
    fuzz_require(guarded((hn_bytes){data, size}) == HONE_OK, "memory suffices", "");
    return 0;
}
