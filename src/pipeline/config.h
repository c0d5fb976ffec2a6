/* Config files: JSON if the name ends in .json, else YAML. */
#ifndef HN_PIPELINE_CONFIG_H
#define HN_PIPELINE_CONFIG_H

#include "pipeline/document.h"

/* *out is an object that lives as long as the arena, and is empty for an empty file. YAML's yes,
 * no, on and off count as booleans, in any letter case. */
hone_status hn_config_load(hn_arena *arena, const char *path, json_t **out, hone_error *err);

#endif
