/* Config files: JSON if the name ends in .json, else YAML. */
#ifndef HN_OPTIONS_CONFIG_FILE_H
#define HN_OPTIONS_CONFIG_FILE_H

#include "base/document.h"

/* *out is an object that lives as long as the arena, and is empty for an empty file. */
hone_status hn_config_load(hn_arena *arena, const char *path, json_t **out, hone_error *err);

/* False unless the value is true or false, or a word for either. Only here do "on" and "no" mean
 * that, since a provider's option or a node's name may be such a word. */
bool hn_config_switch(const json_t *value, bool *on);

#endif
