/* A build config, as YAML and as JSON. */
#include "hone/config.h"

#include "../fuzz.h"

const bool fuzz_reads_words = true;

/* What `hone config -c` prints for it, or NULL. */
static const char *spell_out(hn_arena *arena, hn_bytes config, bool trusted, hone_error *err)
{
    const char *name = config.size && config.data[0] == '{' ? "config.json" : "config.yaml";
    const fuzz_setting settings[] = {{"config", fuzz_file(arena, name, config)},
                                     {"trust-config", trusted ? "true" : "false"},
                                     {0}};
    hone_result *result;
    const char *text = NULL;
    if (hone_config(NULL, fuzz_options(arena, settings), &result, err) == HONE_OK &&
        hone_result_render(result, HONE_FORMAT_TEXT, &text, err) == HONE_OK)
        text = hn_strdup(arena, text);
    hone_result_free(result);
    return text;
}

void fuzz(hn_arena *arena, hn_bytes input)
{
    hone_error err = {{0}};
    const char *written = spell_out(arena, input, input.size % 2, &err);
    if (written)
        fuzz_require(spell_out(arena, hn_bytes_of(written), true, &err),
                     "what is written is accepted", err.message);
}
