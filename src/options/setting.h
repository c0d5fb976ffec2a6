/* Rows of the option tables, and the kinds of value that they take. */
#ifndef HN_OPTIONS_SETTING_H
#define HN_OPTIONS_SETTING_H

#include "options/options.h"

typedef struct hn_setting hn_setting;

typedef struct hn_option {
    const char *name;
    hone_status (*set)(const hn_setting *s);
    size_t offset;
    int64_t least, most; /* for a number */
} hn_option;

#define HN_FIELD(member) .offset = offsetof(hn_options, member)

/* Each ends at a row without a name. */
extern const hn_option hn_target_options[], hn_measure_options[], hn_run_options[],
    hn_build_options[], hn_budget_options[];

/* One option being set. */
struct hn_setting {
    const hn_option *option;
    hn_options *options;
    void *field;
    hn_arena *arena;
    const char *value;
    hone_error *err;
};

hone_status hn_refuse_setting(const hn_setting *s, const char *expected);

/* Finds the value among `words`, in any letter case. */
hone_status hn_choose_word(const hn_setting *s, const char *const *words, size_t count, int *index);

/* Reads decimal digits. Returns what follows, or NULL if there are none or too many. */
const char *hn_read_digits(const char *text, int64_t *number);
bool hn_read_integer(const char *text, int64_t least, int64_t most, int64_t *number);

/* Splits NAME=REST at the last '=', since a name may hold one. NULL if there is no name. */
const char *hn_split_name(const hn_setting *s, const char **rest);

hone_status hn_set_switch(const hn_setting *s);          /* bool */
hone_status hn_set_string(const hn_setting *s);          /* const char * */
hone_status hn_set_integer(const hn_setting *s);         /* int64_t */
hone_status hn_set_fraction(const hn_setting *s);        /* double */
hone_status hn_set_limit(const hn_setting *s);           /* double */
hone_status hn_set_seconds(const hn_setting *s);         /* double */
hone_status hn_set_percentage(const hn_setting *s);      /* double */
hone_status hn_set_channel_numbers(const hn_setting *s); /* hn_channel_numbers */
hone_status hn_add_string(const hn_setting *s);          /* hn_strings, as are the next two */
hone_status hn_add_key_and_value(const hn_setting *s);
hone_status hn_add_names(const hn_setting *s);

#endif
