/* Prints each config file as one line of JSON, or the reason why it is refused. */
#include <stdio.h>

#include "options/config/file.h"

int main(int argc, char **argv)
{
    int status = 0;
    for (int i = 1; i < argc; i++) {
        hn_arena *arena = hn_arena_new();
        hone_error err;
        json_t *config;
        if (hn_config_load(arena, argv[i], &config, &err) == HONE_OK) {
            json_dumpf(config, stdout, JSON_SORT_KEYS);
            puts("");
        } else {
            puts(err.message);
            status = 2;
        }
        hn_arena_free(arena);
    }
    return status;
}
