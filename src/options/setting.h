/* The types of the table's rows: how text becomes a field's value, and the value text again. */
#ifndef HN_OPTIONS_SETTING_H
#define HN_OPTIONS_SETTING_H

#include "options/options.h"

/* One option being set. */
typedef struct hn_setting {
    const hn_option *option;
    hn_options *options;
    void *field;
    hn_arena *arena;
    const char *value;
    const char *place; /* the config's key, or NULL for a flag */
    hone_error *err;
} hn_setting;

/* One option being turned back into text. */
typedef struct hn_showing {
    const hn_option *option;
    const hn_options *options;
    const void *field, *usual; /* now, and in the default options */
    bool stated;               /* so it is shown even if it is the default */
    hn_arena *arena;
    hn_strings values;
} hn_showing;

/* Types for any option; see setting.c. */
extern const hn_option_type hn_switch_type, hn_toggle_type, hn_integer_type, hn_word_type,
    hn_text_type, hn_path_type, hn_source_type, hn_columns_type, hn_output_type, hn_files_type,
    hn_libraries_type, hn_names_type, hn_operators_type, hn_limit_type, hn_fraction_type,
    hn_percentage_type, hn_seconds_type;

/* Types of one option, or a few; see particular_types.c. */
extern const hn_option_type hn_providers_type, hn_device_type, hn_provider_settings_type,
    hn_reference_provider_type, hn_reference_device_type, hn_dim_type, hn_shape_type,
    hn_samples_type, hn_channels_type, hn_output_kind_type, hn_batch_sizes_type, hn_variation_type,
    hn_capability_type, hn_rule_type, hn_config_type;

/* Fails, and says what the option takes. */
hone_status hn_refuse_setting(const hn_setting *s, const char *expected);

/* "a, b or c" */
const char *hn_list_in_words(hn_arena *arena, hn_strings items, const char *conjunction);

/* Finds the value among `words`, in any letter case. A word may be NULL. */
hone_status hn_choose_word(const hn_setting *s, const char *const *words, size_t count, int *index);

/* Whether the whole text is a number between the two. */
bool hn_is_integer_between(const char *text, int64_t least, int64_t most, int64_t *number);

/* Splits the value at its commas, and adds the names to the list. */
hone_status hn_split_names(const hn_setting *s, hn_strings *names);

hone_status hn_set_text(const hn_setting *s);
hone_status hn_add_text(const hn_setting *s);
void hn_show_text(hn_showing *s);
void hn_show_texts(hn_showing *s);

#endif
