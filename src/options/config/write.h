/* Options as a build config. */
#ifndef HN_OPTIONS_CONFIG_WRITE_H
#define HN_OPTIONS_CONFIG_WRITE_H

#include "base/document.h"
#include "options/options.h"

/* Fills `config` so that reading it gives the options again, with the defaults of their recipe
 * spelled out. Its paths start at `folder`, where it will lie. */
hone_status hn_config_write(hn_arena *arena, const hn_options *options, const char *folder,
                            json_t *config, hone_error *err);

/* The same without what changes no uncompiled model: compiling, and where statistics are saved. */
hone_status hn_config_write_for_key(hn_arena *arena, const hn_options *options, const char *folder,
                                    json_t *config, hone_error *err);

/* Only the keys that a search settles, and no paths. */
hone_status hn_config_write_recipe(hn_arena *arena, const hn_options *options, json_t *recipe,
                                   hone_error *err);

/* Only the keys of the section "compile". */
void hn_config_write_compile(hn_arena *arena, const hn_options *options, json_t *section);

/* A config that follows such a recipe, as a manifest's file has it, and does not search. */
hone_status hn_config_write_record(hn_arena *arena, const hn_options *options, json_t *recipe,
                                   const char *folder, json_t *config, hone_error *err);

/* A copy of a config, for another folder. */
json_t *hn_config_moved(hn_arena *arena, const json_t *config, const char *from, const char *to);

#endif
