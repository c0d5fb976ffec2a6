/* A rule of the user's, and the engine that applies it. */
#include "../fuzz.h"
#include "api/handles.h"
#include "ir/check.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    hone_options *options = fuzz_options(arena, (fuzz_setting[]){{"level", "none"}, {0}});
    if (hone_options_set(options, "rule", hn_string_from(arena, input), NULL) != HONE_OK)
        return;
    hone_model *model = fuzz_model(arena);
    hone_error err = {{0}};
    if (hone_optimize(model, options, NULL, NULL) == HONE_OK)
        fuzz_require(hn_model_check(model->current, &err) == HONE_OK, "a valid model stays valid",
                     err.message);
}
