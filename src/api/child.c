#include "api/child.h"

#include "commands/analyze/analyze.h"
#include "commands/compile/compile.h"
#include "commands/run/run.h"
#include "commands/sys/probe.h"
#include "os/process.h"

static hn_child_job *find_job(const char *name)
{
    static const struct {
        const char *name;
        hn_child_job *job;
    } jobs[] = {{"probe", hn_probe_in_child},
                {"analyze", hn_analyze_in_child},
                {"compile", hn_compile_in_child},
                {"run", hn_run_in_child},
                {"time", hn_time_in_child}};
    for (size_t i = 0; i < HN_COUNT(jobs); i++)
        if (hn_streq(name, jobs[i].name))
            return jobs[i].job;
    return NULL;
}

hone_status hn_work_as_child(const char *request_path, const char *result_path, hone_error *err)
{
    hn_process_follow_parent();
    HN_ENTER(err);
    hn_arena *arena = hn_arena_new();
    hone_status status = hn_child_serve(arena, request_path, result_path, find_job, err);
    hn_arena_free(arena);
    return HN_LEAVE(status);
}
