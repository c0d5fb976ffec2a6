/* A file of statistics, and the quantizer that trusts it. */
#include "../fuzz.h"
#include "hone/hone.h"

const bool fuzz_reads_words = true;

/* The corpus holds this model's fingerprint. */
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

void fuzz(hn_arena *arena, hn_bytes input)
{
    static const char *const methods[] = {"minmax", "entropy", "percentile"};
    const char *statistics = fuzz_file(arena, "statistics.json", input);
    const char *const settings[][2] = {
        {"precision", "int8"},
        {"method", methods[input.size % HN_COUNT(methods)]},
        {"calibration-load", statistics},
        {"calibration-load", statistics},
        {"no-verify", "true"},
    };
    hone_model *model = NULL;
    hone_options *options = NULL;
    hone_error err = {{0}};
    hone_status status = hone_options_new(&options, &err);
    for (size_t i = 0; i < HN_COUNT(settings) && status == HONE_OK; i++)
        status = hone_options_set(options, settings[i][0], settings[i][1], &err);
    if (status == HONE_OK)
        status = hone_model_open(&model, fuzz_file(arena, "m", hn_bytes_of(model_text)), &err);
    fuzz_require(status == HONE_OK, "a model and its options", err.message);

    status = hone_quantize(model, options, NULL, &err);
    fuzz_require(status == HONE_OK || strstr(err.message, "statistics") || !input.size,
                 "a refusal names the statistics", err.message);
    hone_model_free(model);
    hone_options_free(options);
}
