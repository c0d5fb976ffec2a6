/* Options as a build config. */
#ifndef HN_OPTIONS_CONFIG_WRITE_H
#define HN_OPTIONS_CONFIG_WRITE_H

#include "base/document.h"
#include "options/options.h"

/* Fills `config` so that reading it gives the options again, with the defaults of their recipe
 * spelled out. Its paths start at `folder`, where it will lie. */
hone_status hn_config_write(hn_arena *arena, const hn_options *options, const char *folder,
                            json_t *config, hone_error *err);

/* A copy of such a config, for another folder. */
json_t *hn_config_moved(hn_arena *arena, const json_t *config, const char *from, const char *to);

/* The config stage: checks the options as a build would, but runs nothing. `model` may be NULL.
 * Paths start at the working folder. */
hone_status hn_config_make(const hn_model *model, const hn_options *options, json_t *result,
                           hone_error *err);

#endif
