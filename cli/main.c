#include "api/child.h"
#include "base/number.h"
#include "cli.h"
#include "os/file.h"
#include "os/signals.h"
#include "os/system.h"
#include "os/terminal.h"
#include "os/watchdog.h"

enum { EXIT_DONE = 0, EXIT_NO = 1, EXIT_TROUBLE = 2 };
enum { USUAL_PATIENCE = 600 }; /* with the runtime, in seconds */

static hone_status start_log(const cli_call *call, hone_error *err)
{
    cli_log *log = call->log;
    log->least = cli_value(call, "verbose") ? HONE_LOG_DEBUG : HONE_LOG_INFO;
    log->quiet = cli_value(call, "quiet") != NULL;
    hone_options_set_log(call->options, cli_log_message, log);
    if (!log->quiet)
        hone_options_set_progress(
            call->options, hn_terminal_has_colour() ? cli_log_progress : cli_log_heartbeat, log);
    const char *path = cli_value(call, "log-file");
    return path ? hn_open_to_append(path, &log->file, err) : HONE_OK;
}

static hone_status print_result(const cli_call *call, hone_error *err)
{
    const char *text;
    hone_format format = cli_value(call, "json") ? HONE_FORMAT_JSON : HONE_FORMAT_TEXT;
    HN_TRY(hone_result_render(call->result, format, &text, err));
    fputs(text, stdout);
    return HONE_OK;
}

static bool should_stop(void *user)
{
    (void)user;
    hn_watchdog_note_life();
    return hn_was_interrupted();
}

/* A stage that is cancelled removes its temporary files and stops its child processes. Dying of the
 * signal afterwards tells a shell to leave its loop too. */
static hone_status run_until_signal(cli_call *call, hone_error *err)
{
    int64_t patience = USUAL_PATIENCE;
    if (cli_value(call, "timeout"))
        hn_read_int(cli_value(call, "timeout"), &patience);
    hone_options_set_cancel(call->options, should_stop, NULL);
    hn_watchdog_start((long)patience, call->log->quiet);
    hn_catch_signals();
    hone_status status = call->command->run(call, err);
    if (hn_was_interrupted())
        cli_log_progress(call->log, "", 0, 0);
    hn_release_signals();
    return status;
}

static hone_status run_command(cli_call *call, const char *const *words, hone_error *err)
{
    bool is_winml = cli_is_winml(words[0]);
    if (is_winml)
        call->command = &cli_winml;
    else
        HN_TRY(cli_find_command(call->arena, words[0], &call->command, err));
    HN_TRY(hone_options_new(&call->options, err));
    const char *program = hn_program_path(call->arena);
    if (program)
        HN_TRY(hone_options_set(call->options, "program", program, err));
    HN_TRY(is_winml ? cli_parse_winml(call, words, err) : cli_parse(call, words + 1, err));
    if (cli_value(call, "help")) {
        cli_print_help(call->command);
        return HONE_OK;
    }
    HN_TRY(cli_prepare_files(call, err));
    HN_TRY(start_log(call, err));
    HN_TRY(run_until_signal(call, err));
    return call->result ? print_result(call, err) : HONE_OK;
}

static bool is_either(const char *word, const char *a, const char *b)
{
    return hn_streq(word, a) || hn_streq(word, b);
}

static bool asks_for_help(const char *word)
{
    return word && (is_either(word, "--help", "-h") || hn_streq(word, "help"));
}

/* The overview is all the help that these have. */
static bool prints_a_script(const char *word)
{
    return word && is_either(word, "completion", "man");
}

static hone_status run(cli_call *call, const char *const *words, hone_error *err)
{
    if (is_either(words[0], "--version", "-V")) {
        printf("hone %s\n", hone_version());
    } else if ((asks_for_help(words[0]) && (!words[1] || prints_a_script(words[1]))) ||
               (prints_a_script(words[0]) && asks_for_help(words[1]))) {
        cli_print_overview(stdout);
    } else if (hn_streq(words[0], "completion")) {
        HN_TRY(cli_print_completion(words + 1, err));
    } else if (hn_streq(words[0], "--child") && words[1] && words[2]) {
        HN_TRY(hn_work_as_child(words[1], words[2], err));
    } else if (hn_streq(words[0], "man")) {
        cli_print_man_page();
    } else if (asks_for_help(words[0])) {
        HN_TRY(cli_find_command(call->arena, words[1], &call->command, err));
        cli_print_help(call->command);
    } else {
        HN_TRY(run_command(call, words, err));
    }
    HN_TRY(hn_flush_standard_output(err));
    if (call->log->file && ferror(call->log->file))
        return cli_fail(err, "cannot write all of the log to '%s'", cli_value(call, "log-file"));
    return HONE_OK;
}

/* The one place where running out of the program's own memory ends up. */
static hone_status run_and_tidy(cli_call *call, const char *const *words, bool *passed,
                                hone_error *err)
{
    HN_ENTER(err);
    call->arena = hn_arena_new();
    hone_status status = run(call, words, err);
    *passed = !call->result || hone_result_passed(call->result);
    hone_result_free(call->result);
    hone_model_free(call->reference);
    hone_model_free(call->model);
    hone_options_free(call->options);
    hn_arena_free(call->arena);
    return HN_LEAVE(status);
}

int hn_main(int argc, char **argv)
{
    if (argc < 2) {
        cli_print_overview(stderr);
        return EXIT_TROUBLE;
    }
    cli_log log = {0};
    cli_call call = {.log = &log};
    hone_error err;
    bool passed = false;
    hone_status status = run_and_tidy(&call, (const char *const *)argv + 1, &passed, &err);
    if (status != HONE_OK)
        cli_log_error(&log, call.command ? call.command->name : "hone", err.message);
    if (log.file)
        fclose(log.file);
    return status != HONE_OK ? EXIT_TROUBLE : passed ? EXIT_DONE : EXIT_NO;
}
