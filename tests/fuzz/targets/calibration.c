/* A file of statistics, and the quantizer that trusts it. */
#include "../fuzz.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    static const char *const methods[] = {"minmax", "entropy", "percentile", "mse"};
    const char *statistics = fuzz_file(arena, "statistics.json", input);
    const fuzz_setting settings[] = {
        {"method", methods[input.size % HN_COUNT(methods)]},
        {"calibration-load", statistics},
        {"calibration-load", statistics},
        {0},
    };
    hone_error err = {{0}};
    hone_status status =
        hone_quantize(fuzz_model(arena), fuzz_options(arena, settings), NULL, &err);
    fuzz_require(status == HONE_OK || strstr(err.message, "statistics") || !input.size,
                 "a refusal names the statistics", err.message);
}
