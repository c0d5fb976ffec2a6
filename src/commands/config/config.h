/* `hone config`: the options of a build, checked and written as a config. It runs nothing. */
#ifndef HN_COMMANDS_CONFIG_CONFIG_H
#define HN_COMMANDS_CONFIG_CONFIG_H

#include "options/options.h"
#include "views/view.h"

/* Refuses what no build could do, and makes the CPU the target if there is none. `model` may be
 * NULL. */
hone_status hn_check_build_options(hn_arena *arena, const hn_model *model, hn_options *options,
                                   hone_error *err);

/* The part of that which is about quantizing. */
hone_status hn_check_recipe_options(const hn_options *options, hone_error *err);

/* The config's paths start at the working folder. */
hone_status hn_config_make(hn_arena *arena, const hn_model *model, const hn_options *flags,
                           json_t *result, hone_error *err);

hn_view hn_view_config; /* the file itself */

#endif
