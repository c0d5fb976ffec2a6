/* Samples in a JSON file, for inputs of every kind. */
#include "../fuzz.h"
#include "data/samples.h"
#include "format/format.h"

const bool fuzz_reads_words = true;

static const char model_text[] =
    "<ir_version: 9, opset_import: [\"\" : 17]>\n"
    "g (float[N, 2] x, uint8[] u, string[N] s, seq(int64[M]) q, map(string, float[]) m,\n"
    "   optional(float16[1]) o) => (float[N, 2] y) { y = Relu (x) }";

void fuzz(hn_arena *arena, hn_bytes input)
{
    hn_model *model;
    hone_error err = {{0}};
    fuzz_require(hn_model_parse_text(hn_bytes_of(model_text), &model, &err) == HONE_OK, "a model",
                 err.message);
    hn_arena_hold(arena, model->arena);
    hn_model_free(model);
    hn_samples *samples;
    hn_sample_options options = {.path = fuzz_file(arena, "samples.json", input)};
    if (hn_samples_open(arena, model, options, &samples, NULL) != HONE_OK)
        return;
    for (size_t i = 0; i < hn_samples_count(samples); i++) {
        hn_record record;
        (void)hn_samples_get(samples, i, arena, &record, NULL);
    }
}
