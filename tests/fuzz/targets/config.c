/* A config file, as YAML and as JSON. */
#include "pipeline/config.h"
#include "../fuzz.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    json_t *config;
    const char *name = input.size && input.data[0] == '{' ? "config.json" : "config.yaml";
    (void)hn_config_load(arena, fuzz_file(arena, name, input), &config, NULL);
}
