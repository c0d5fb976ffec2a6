/* The hone program. A command is a few calls to the public API. Its flags, and their help, are the
 * rows of src/options/table.c that name its stages. */
#ifndef HONE_CLI_H
#define HONE_CLI_H

#include <stdio.h>
#include <time.h>

#include "hone/hone.h"
#include "options/table.h"

#define cli_fail(err, ...) hn_fail((err), HONE_ERROR_ARGUMENT, __VA_ARGS__)

typedef struct cli_call cli_call;

typedef struct cli_command {
    const char *name, *summary;
    const char *usage, *description, *examples;
    unsigned stages;   /* whose options it takes as flags */
    bool writes_model; /* so that its output may replace its input */
    hone_status (*run)(cli_call *call, hone_error *err);
} cli_command;

/* One run of a command. Whatever it points to is freed after the result is printed. */
struct cli_call {
    hn_arena *arena;
    const cli_command *command;
    hn_option flags[HN_MOST_FLAGS];
    const char *values[HN_MOST_FLAGS]; /* the last given for each flag, or NULL */
    size_t flag_count;

    struct cli_log *log;
    hone_options *options;
    hone_model *model, *reference;
    const char *parts, *reference_parts; /* the folders of a model of several files, or NULL */
    hone_result *result;                 /* stays NULL if the command prints for itself */
    const char *default_output;
};

/* Each command is in a file of its name. */
extern const cli_command cli_build, cli_inspect, cli_optimize, cli_quantize, cli_eval, cli_perf,
    cli_sys, cli_analyze, cli_compile, cli_run, cli_report, cli_config, cli_extract, cli_export;

/* commands.c */

extern const cli_command *const cli_commands[]; /* up to NULL */

/* Fails if a file that the flags name, or the default output once that is known, may not be
 * written. */
hone_status cli_prepare_files(const cli_call *call, hone_error *err);

/* Opens the model, and the reference if there is one. */
hone_status cli_open_model(cli_call *call, hone_error *err);

/* The same for a command that takes an ID or a folder too. It may set `parts` in place of them. */
hone_status cli_find_model(cli_call *call, hone_error *err);

/* What -o names, or else the model's path with `suffix` in place of its extension, moved to
 * --output-dir if that is given. Call it before the work, since it may refuse that name. */
hone_status cli_output_path(cli_call *call, const char *suffix, const char **path, hone_error *err);

/* Runs or times the models of --folder, or else the one model, and writes any --csv. */
hone_status cli_run_folder(cli_call *call, bool timed, hone_error *err);

/* As JSON, if -o was given. */
hone_status cli_save_result(const cli_call *call, hone_error *err);

/* parse.c */

hone_status cli_find_command(hn_arena *arena, const char *word, const cli_command **out,
                             hone_error *err);

/* `words`, up to NULL, are those after the command's name. */
hone_status cli_parse(cli_call *call, const char *const *words, hone_error *err);

/* NULL unless the flag was given. */
const char *cli_value(const cli_call *call, const char *name);

void cli_set_value(cli_call *call, const char *name,
                   const char *value); /* of the program's own flag */

/* For a command that serves two stages: the name of a flag that was given though this one does not
 * take it, or NULL. */
const char *cli_flag_not_for(const cli_call *call, unsigned stage);

static inline hn_flag_form cli_form_of(const hn_option *flag)
{
    return flag->type ? flag->type->flag : HN_FLAG_PLAIN;
}

/* other_tools.c */

typedef struct cli_word {
    const char *name;  /* a command, or a flag with its dashes */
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

/* Adds to the error of opening `path`, if that may be the ID of a model. */
void cli_explain_missing_model(const char *path, hone_error *err);

/* winmlrunner.c */

extern const cli_command cli_winml;

bool cli_is_winml(const char *word);          /* it has one dash, and more than a letter */
const char *cli_winml_spelling(size_t index); /* NULL past the last */
hone_status cli_parse_winml(cli_call *call, const char *const *words, hone_error *err);

/* completion.c and man.c */

hone_status cli_print_completion(const char *const *words, hone_error *err);
void cli_print_man_page(void);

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

#endif
