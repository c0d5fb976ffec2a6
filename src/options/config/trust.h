/* A config is data, which may come from anyone. These are the settings that would make it more. */
#ifndef HN_OPTIONS_CONFIG_TRUST_H
#define HN_OPTIONS_CONFIG_TRUST_H

#include "options/config/read.h"

/* Fails if the entry would have a library loaded, an address used, or a provider write files. */
hone_status hn_check_is_data(hn_arena *arena, const char *config, const hn_config_entry *entry,
                             hone_error *err);

#endif
