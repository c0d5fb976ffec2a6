/* Options as a build config. */
#ifndef HN_PIPELINE_CONFIG_WRITE_H
#define HN_PIPELINE_CONFIG_WRITE_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* Fills `config` so that reading it gives the options again, with the defaults of their recipe
 * spelled out. Paths become absolute. */
hone_status hn_config_write(hn_arena *arena, const hn_options *options, json_t *config,
                            hone_error *err);

/* The config stage: checks the options as a build would, but runs nothing. `model` may be NULL. */
hone_status hn_config_make(const hn_model *model, const hn_options *options, json_t *result,
                           hone_error *err);

#endif
