/* A model in ONNX's text syntax. */
#include "../fuzz.h"
#include "format/format.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    hn_model *model, *again;
    if (hn_model_parse_text(input, &model, NULL) != HONE_OK)
        return;
    fuzz_round_trip(arena, model);
    hn_text text = {.arena = arena};
    hone_error err = {{0}};
    if (hn_model_print(&text, model, (hn_print_options){0})) {
        const char *printed = hn_text_string(&text);
        hone_status status = hn_model_parse_text(hn_bytes_of(printed), &again, &err);
        fuzz_require(status == HONE_OK, "what is printed reads back",
                     hn_format(arena, "%s\n%s", printed, err.message));
        hn_model_free(again);
    }
    hn_model_free(model);
}
