/* The one table of options. Flags, help, completion, the man page, the keys of a config, a child's
 * request and Python's keywords all come from its rows. */
#ifndef HN_OPTIONS_TABLE_H
#define HN_OPTIONS_TABLE_H

#include "base/text.h"

/* The public functions that take options. A command serves one of them, or two. */
enum {
    HN_INSPECT = 1 << 0,
    HN_DIFF = 1 << 1,
    HN_ANALYZE = 1 << 2,
    HN_OPTIMIZE = 1 << 3,
    HN_QUANTIZE = 1 << 4,
    HN_EXTRACT = 1 << 5,
    HN_COMPILE = 1 << 6,
    HN_COMPARE = 1 << 7,
    HN_ACCURACY = 1 << 8,
    HN_PERF = 1 << 9,
    HN_PERF_FOLDER = 1 << 10,
    HN_RUN = 1 << 11,
    HN_RUN_FOLDER = 1 << 12,
    HN_REPORT = 1 << 13,
    HN_CONFIG = 1 << 14,
    HN_BUILD = 1 << 15,
    HN_SYSTEM = 1 << 16,
    HN_EXPORT = 1 << 17,
    HN_WINML = 1 << 18, /* WinMLRunner's command line */

    HN_EVERY_STAGE = (1 << 19) - 1,
    /* Those that take all the options of inputs and of the runtime. */
    HN_RUNNING =
        HN_EVERY_STAGE & ~(HN_INSPECT | HN_DIFF | HN_ANALYZE | HN_EXTRACT | HN_SYSTEM | HN_EXPORT)
};

/* The bit of "optimize" or "run_folder", or 0. */
unsigned hn_stage_named(const char *name);

/* How a config holds a value. */
typedef enum hn_value_form {
    HN_AS_TEXT,
    HN_AS_INTEGER,
    HN_AS_REAL,
    HN_AS_SWITCH,
    HN_AS_NUMBERS, /* one, or one for each channel */
    HN_AS_PATH,
    HN_AS_PATHS,
    HN_AS_PATH_OR_ID, /* on the hub, where there is no such file */
    HN_AS_NAMES,      /* of operators or nodes, which may hold commas */
    HN_AS_TEXTS,      /* each is one use of a repeatable flag */
    HN_AS_PAIRS       /* a map, for an option that takes NAME=VALUE */
} hn_value_form;

/* How a command line spells it. */
typedef enum hn_flag_form {
    HN_FLAG_PLAIN,
    HN_FLAG_PREFIX,    /* the value is the rest of the flag: --enable-VALUE */
    HN_FLAG_NEGATABLE, /* --no-NAME turns it off */
    HN_FLAG_FILES      /* each of the files that follow is a value */
} hn_flag_form;

struct hn_setting;
struct hn_showing;

typedef struct hn_option_type {
    const char *name; /* for bindings, which choose their own type by it */
    hn_value_form form;
    hone_status (*set)(const struct hn_setting *s);
    void (*show)(struct hn_showing *s); /* NULL if no child process is ever given it */
    hn_flag_form flag;
} hn_option_type;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows are written */
typedef struct hn_option {
    const char *name;
    unsigned stages;            /* that offer it */
    const hn_option_type *type; /* NULL for a flag that the program reads itself */
    size_t offset;              /* of its field in hn_options */
    const char *value;          /* what help calls its value; NULL for a switch */
    const char *help;           /* NULL hides it, and Python lacks it */
    char letter;
    bool flag_only; /* Python lacks it */

    const char *key;     /* in a config: "quant.block_size" */
    unsigned precisions; /* a bit for each that it means something to; 0 for all */
    const char *reads;   /* what its file is to the guard of writes: "the samples" */
    size_t stated;       /* the offset of a bool that it sets too, or 0 */
    int64_t least, most; /* of a number; or in `most`, how many `words` there are */
    const char *const *words;

    const char *heading; /* in the help */
} hn_option;

/* Each option that sets a field, in the table's order. Start with NULL; it ends with NULL. */
const hn_option *hn_next_option(const hn_option *previous);

/* NULL unless an option of that name sets a field. */
const hn_option *hn_option_named(const char *name);

enum { HN_MOST_FLAGS = 256 };

/* Lists what any of the stages offers, each with its `heading` and in those stages' words. `out`
 * has room for HN_MOST_FLAGS. Returns how many there are. */
size_t hn_options_offered(unsigned stages, hn_option *out);

#endif
