/* The hone program. A command is a table of flags and a few calls to the public API; parsing and
 * help both come from the table. */
#ifndef HONE_CLI_H
#define HONE_CLI_H

#include <stddef.h>
#include <stdio.h>

#include "hone/hone.h"

#if defined(__GNUC__)
#define CLI_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define CLI_PRINTF(format_at, first_at)
#endif

/* Returns from the caller unless the call succeeds. */
#define CLI_TRY(call)                 \
    do {                              \
        hone_status outcome = (call); \
        if (outcome != HONE_OK)       \
            return outcome;           \
    } while (0)

typedef enum cli_kind {
    CLI_OPTION, /* handed to hone_options_set() under its name */
    CLI_PREFIX, /* the same, but the value is the rest of the flag: --enable-VALUE */
    CLI_TOGGLE, /* a switch of the options that --no-NAME turns off */
    CLI_FILES,  /* an option that is set to each of the files that follow it */
    CLI_OWN     /* for the program itself, which reads it with cli_value() */
} cli_kind;

typedef struct cli_flag {
    const char *name;
    char letter;
    cli_kind kind;
    const char *value; /* what help calls it; NULL for a switch */
    const char *help;
} cli_flag;

typedef struct cli_group {
    const char *title;
    const cli_flag *flags; /* up to one without a name */
} cli_group;

enum { CLI_MOST_GROUPS = 10, CLI_MOST_FLAGS = 96 };

typedef struct cli_call cli_call;

typedef struct cli_command {
    const char *name, *summary;
    const char *usage, *description, *examples;
    cli_group groups[CLI_MOST_GROUPS]; /* those that every command has are added to these */
    bool writes_model;                 /* so that its output may replace its input */
    hone_status (*run)(cli_call *call, hone_error *err);
} cli_command;

/* One run of a command. Whatever it points to is freed after the result is printed. */
struct cli_call {
    const cli_command *command;
    const cli_flag *flags[CLI_MOST_FLAGS];
    const char *values[CLI_MOST_FLAGS]; /* the last given for each flag, or NULL */
    size_t flag_count;
    const char **files; /* all those of a CLI_FILES flag; owned */
    size_t file_count;

    hone_options *options;
    hone_model *model, *reference;
    hone_result *result; /* stays NULL if the command prints for itself */
    char *default_output;
};

/* commands.c */

extern const cli_command *const cli_commands[]; /* up to NULL */
extern const cli_group cli_common_group;

/* parse.c */

hone_status cli_fail(hone_error *err, const char *format, ...) CLI_PRINTF(2, 3);
hone_status cli_find_command(const char *word, const cli_command **out, hone_error *err);

/* `words`, up to NULL, are those after the command's name. */
hone_status cli_parse(cli_call *call, char *const *words, hone_error *err);

/* NULL unless the flag was given. */
const char *cli_value(const cli_call *call, const char *name);

/* protect.c */

/* Fails if a flag would have a file written that another flag reads or writes. */
hone_status cli_protect_inputs(const cli_call *call, hone_error *err);

/* The same for the external data of a model that was opened. */
hone_status cli_protect_weights(const cli_call *call, const hone_model *model, hone_error *err);

/* help.c */

void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

/* log.c */

typedef struct cli_log {
    hone_log_level least; /* that reaches the terminal */
    bool quiet;
    bool has_bar; /* the terminal's last line is a progress bar */
    FILE *file;   /* gets every message, or is NULL */
} cli_log;

/* For both, `user` is a cli_log. */
hone_log_fn cli_log_message;
hone_progress_fn cli_log_progress; /* for a terminal only */

void cli_log_error(cli_log *log, const char *stage, const char *message);

/* system.c */

const char *cli_own_program(void);
bool cli_wants_colour(void); /* on stderr */
bool cli_same_file(const char *a, const char *b);
bool cli_same_place(const char *a, const char *b); /* also if there is no file yet */

#endif
