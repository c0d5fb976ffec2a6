#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { EXIT_DONE = 0, EXIT_NO = 1, EXIT_TROUBLE = 2 };

/* Only a model may take the place of the model that it was made from. */
static hone_status protect_inputs(const cli_call *call, const char *writer, hone_error *err)
{
    static const char *const readers[] = {"model",  "reference", "input-data",
                                          "labels", "config",    "ort-lib"};
    const char *written = cli_value(call, writer);
    bool is_model = strcmp(writer, "output") == 0 && call->command->writes_model;
    for (size_t i = is_model ? 1 : 0; written && i < sizeof readers / sizeof *readers; i++) {
        const char *read = cli_value(call, readers[i]);
        if (read && cli_same_file(read, written))
            return cli_fail(err, "--%s '%s' would overwrite --%s; choose another name", writer,
                            written, readers[i]);
    }
    for (size_t i = 0; written && i < call->file_count; i++) {
        if (cli_same_file(call->files[i], written))
            return cli_fail(
                err, "--%s '%s' would overwrite a file that is to be read; choose another name",
                writer, written);
    }
    return HONE_OK;
}

static hone_status protect_statistics(const cli_call *call, hone_error *err)
{
    const char *saved = cli_value(call, "calibration-save"), *output = cli_value(call, "output");
    if (saved && output && (strcmp(saved, output) == 0 || cli_same_file(saved, output)))
        return cli_fail(err, "--output and --calibration-save both name '%s'", saved);
    return protect_inputs(call, "calibration-save", err);
}

static hone_status start_log(const cli_call *call, cli_log *log, hone_error *err)
{
    log->least = cli_value(call, "verbose") ? HONE_LOG_DEBUG : HONE_LOG_INFO;
    log->quiet = cli_value(call, "quiet") != NULL;
    hone_options_set_log(call->options, cli_log_message, log);
    if (!log->quiet && cli_wants_colour())
        hone_options_set_progress(call->options, cli_log_progress, log);
    const char *path = cli_value(call, "log-file");
    if (!path)
        return HONE_OK;
    CLI_TRY(protect_inputs(call, "log-file", err));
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

static hone_status run_command(cli_call *call, cli_log *log, char *const *words, hone_error *err)
{
    CLI_TRY(cli_find_command(words[0], &call->command, err));
    CLI_TRY(hone_options_new(&call->options, err));
    CLI_TRY(hone_options_set(call->options, "program", cli_own_program(), err));
    CLI_TRY(cli_parse(call, words + 1, err));
    if (cli_value(call, "help")) {
        cli_print_help(call->command);
        return HONE_OK;
    }
    CLI_TRY(start_log(call, log, err));
    CLI_TRY(protect_inputs(call, "output", err));
    CLI_TRY(protect_statistics(call, err));
    CLI_TRY(call->command->run(call, err));
    return print_result(call, err);
}

static bool is_either(const char *word, const char *a, const char *b)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static hone_status run(cli_call *call, cli_log *log, char *const *words, hone_error *err)
{
    if (is_either(words[0], "--version", "-V")) {
        printf("hone %s\n", hone_version());
    } else if (!is_either(words[0], "--help", "-h") && strcmp(words[0], "help") != 0) {
        CLI_TRY(run_command(call, log, words, err));
    } else if (words[1]) {
        CLI_TRY(cli_find_command(words[1], &call->command, err));
        cli_print_help(call->command);
    } else {
        cli_print_overview(stdout);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail(err, "cannot write to standard output: %s", strerror(errno));
    if (log->file && ferror(log->file))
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
    cli_call call = {0};
    cli_log log = {0};
    hone_error err;
    int exit_status = EXIT_DONE;
    if (run(&call, &log, argv + 1, &err) != HONE_OK) {
        cli_log_error(&log, call.command ? call.command->name : "hone", err.message);
        exit_status = EXIT_TROUBLE;
    } else if (call.result && !hone_result_passed(call.result)) {
        exit_status = EXIT_NO;
    }
    free((void *)call.files);
    free(call.default_output);
    hone_result_free(call.result);
    hone_model_free(call.reference);
    hone_model_free(call.model);
    hone_options_free(call.options);
    if (log.file)
        fclose(log.file);
    return exit_status;
}
