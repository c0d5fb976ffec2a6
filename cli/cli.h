/* The hone program. A command is a table of flags and a few calls to the public API; parsing and
 * help both come from the table. */
#ifndef HONE_CLI_H
#define HONE_CLI_H

#include <stddef.h>
#include <stdio.h>
#include <time.h>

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
    const char *help;  /* NULL keeps it out of the help: it serves a spelling of another tool */
} cli_flag;

typedef struct cli_group {
    const char *title;
    const cli_flag *flags; /* up to one without a name */
} cli_group;

enum { CLI_MOST_GROUPS = 12, CLI_MOST_FLAGS = 96 };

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

    struct cli_log *log;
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

void cli_set_value(cli_call *call, const char *name, const char *value); /* of a CLI_OWN flag */

/* The search for the name that a word is most likely a mistyping of. */
typedef struct cli_guess {
    const char *word;
    size_t length;
    const char *best; /* NULL while none is close */
    size_t distance;
} cli_guess;

cli_guess cli_guess_for(const char *word, size_t length);
void cli_consider(cli_guess *g, const char *name);

/* Both in any letter case. */
bool cli_same_word(const char *a, const char *b);
bool cli_has_extension(const char *path, const char *extension);

/* other_tools.c */

typedef struct cli_word {
    char name[64];     /* a command, or a flag with its dashes */
    const char *value; /* what would be its value, or NULL */
    bool is_second;    /* the flag has another value already */
} cli_word;

typedef struct cli_reading {
    const char *meaning; /* NULL if the word is none of theirs */
    bool of_value;       /* it is the meaning of the flag and its value together */
} cli_reading;

/* The meaning is "--flag", "--flag=value", or "" for what hone does unasked. */
cli_reading cli_alias_of(const char *command, const cli_word *word);

/* Fails, with the way to do it in hone, if the word is one of theirs that hone cannot obey. */
hone_status cli_refuse_foreign(const char *command, const char *typed, const cli_word *word,
                               hone_error *err);

/* Adds to the error of opening `path`, if that may be the name of a model on a hub. */
void cli_explain_missing_model(const char *path, hone_error *err);

/* winmlrunner.c */

extern const cli_command cli_winml;

bool cli_is_winml(const char *word);          /* it has one dash, and more than a letter */
const char *cli_winml_spelling(size_t index); /* NULL past the last */
hone_status cli_parse_winml(cli_call *call, char *const *words, hone_error *err);

/* completion.c and man.c */

hone_status cli_print_completion(char *const *words, hone_error *err);
void cli_print_man_page(void);

/* protect.c */

/* Fails if a file that the flags name, or the default output once that is known, may not be
 * written. */
hone_status cli_prepare_files(const cli_call *call, hone_error *err);

/* help.c */

void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

/* log.c */

typedef struct cli_log {
    hone_log_level least; /* that reaches the terminal */
    bool quiet, no_colour;
    bool has_bar;      /* the terminal's last line is a progress bar */
    char warning[256]; /* the last one, which a later stage need not repeat */
    time_t last_line;  /* when one was last shown; 0 for never */
    FILE *file;        /* gets every message, or is NULL */
} cli_log;

/* For all, `user` is a cli_log. */
hone_log_fn cli_log_message;
hone_progress_fn cli_log_progress;  /* for a terminal only */
hone_progress_fn cli_log_heartbeat; /* for anything else: a line after a long silence */

void cli_log_written(cli_log *log, const char *path);
void cli_log_error(cli_log *log, const char *stage, const char *message);

/* watch.c */

/* Until the process ends. A hang is --timeout seconds inside the runtime without a call of
 * cli_note_life(), which answers as cli_interrupted() does. */
void cli_watch(const cli_call *call);
hone_cancel_fn cli_note_life;

/* system.c */

bool cli_is_child(void); /* of another hone */
/* From here on Ctrl-C and the like only make cli_interrupted() true. A second Ctrl-C ends the
 * program. */
void cli_catch_signals(void);
hone_cancel_fn cli_interrupted;

/* Gives the signals back their usual effect, and dies of the one that came meanwhile, if any. */
void cli_release_signals(void);

/* If hone started this process, it ends when that one does, however that happens. */
void cli_follow_parent(void);

const char *cli_own_program(void);
bool cli_wants_colour(void); /* on stderr */
bool cli_exists(const char *path);

#endif
