#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { EXIT_DONE = 0, EXIT_NO = 1, EXIT_TROUBLE = 2 };

static hone_status start_log(const cli_call *call, hone_error *err)
{
    cli_log *log = call->log;
    log->least = cli_value(call, "verbose") ? HONE_LOG_DEBUG : HONE_LOG_INFO;
    log->quiet = cli_value(call, "quiet") != NULL;
    hone_options_set_log(call->options, cli_log_message, log);
    if (!log->quiet)
        hone_options_set_progress(call->options,
                                  cli_wants_colour() ? cli_log_progress : cli_log_heartbeat, log);
    const char *path = cli_value(call, "log-file");
    if (!path)
        return HONE_OK;
    log->file = fopen(path, "a");
    return log->file ? HONE_OK : cli_fail(err, "cannot write '%s': %s", path, strerror(errno));
}

static hone_status print_result(const cli_call *call, hone_error *err)
{
    const char *text;
    hone_format format = cli_value(call, "json") ? HONE_FORMAT_JSON : HONE_FORMAT_TEXT;
    CLI_TRY(hone_result_render(call->result, format, &text, err));
    fputs(text, stdout);
    return HONE_OK;
}

/* A stage that is cancelled removes its temporary files and stops its child processes. Dying of the
 * signal afterwards tells a shell to leave its loop too. */
static hone_status run_until_signal(cli_call *call, hone_error *err)
{
    hone_options_set_cancel(call->options, cli_note_life, NULL);
    cli_watch(call);
    cli_catch_signals();
    hone_status status = call->command->run(call, err);
    if (cli_interrupted(NULL))
        cli_log_progress(call->log, "", 0, 0);
    cli_release_signals();
    return status;
}

static hone_status run_command(cli_call *call, char *const *words, hone_error *err)
{
    bool is_winml = cli_is_winml(words[0]);
    if (is_winml)
        call->command = &cli_winml;
    else
        CLI_TRY(cli_find_command(words[0], &call->command, err));
    CLI_TRY(hone_options_new(&call->options, err));
    CLI_TRY(hone_options_set(call->options, "program", cli_own_program(), err));
    CLI_TRY(is_winml ? cli_parse_winml(call, words, err) : cli_parse(call, words + 1, err));
    if (cli_value(call, "help")) {
        cli_print_help(call->command);
        return HONE_OK;
    }
    CLI_TRY(cli_prepare_files(call, err));
    CLI_TRY(start_log(call, err));
    CLI_TRY(run_until_signal(call, err));
    return call->result ? print_result(call, err) : HONE_OK;
}

static bool is_either(const char *word, const char *a, const char *b)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static bool asks_for_help(const char *word)
{
    return word && (is_either(word, "--help", "-h") || strcmp(word, "help") == 0);
}

/* The overview is all the help that these have. */
static bool prints_a_script(const char *word)
{
    return word && is_either(word, "completion", "man");
}

static hone_status run(cli_call *call, char *const *words, hone_error *err)
{
    if (is_either(words[0], "--version", "-V")) {
        printf("hone %s\n", hone_version());
    } else if ((asks_for_help(words[0]) && (!words[1] || prints_a_script(words[1]))) ||
               (prints_a_script(words[0]) && asks_for_help(words[1]))) {
        cli_print_overview(stdout);
    } else if (strcmp(words[0], "completion") == 0) {
        CLI_TRY(cli_print_completion(words + 1, err));
    } else if (strcmp(words[0], "man") == 0) {
        cli_print_man_page();
    } else if (asks_for_help(words[0])) {
        CLI_TRY(cli_find_command(words[1], &call->command, err));
        cli_print_help(call->command);
    } else {
        CLI_TRY(run_command(call, words, err));
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail(err, "cannot write to standard output: %s", strerror(errno));
    if (call->log->file && ferror(call->log->file))
        return cli_fail(err, "cannot write all of the log to '%s'", cli_value(call, "log-file"));
    return HONE_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        cli_print_overview(stderr);
        return EXIT_TROUBLE;
    }
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    cli_follow_parent();
    cli_log log = {0};
    cli_call call = {.log = &log};
    hone_error err;
    int exit_status = EXIT_DONE;
    if (run(&call, argv + 1, &err) != HONE_OK) {
        cli_log_error(&log, call.command ? call.command->name : "hone", err.message);
        exit_status = EXIT_TROUBLE;
    } else if (call.result && !hone_result_passed(call.result)) {
        exit_status = EXIT_NO;
    }
    free(call.default_output);
    hone_result_free(call.result);
    hone_model_free(call.reference);
    hone_model_free(call.model);
    hone_options_free(call.options);
    if (log.file)
        fclose(log.file);
    return exit_status;
}
