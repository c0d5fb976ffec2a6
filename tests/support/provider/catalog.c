/* A stand-in for the catalog of Windows ML; tests/support/fixture_catalog.py describes it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

/* Declares it too, as the warnings want. */
#define FUNCTION(type, name, ...)  \
    EXPORT type name(__VA_ARGS__); \
    type name(__VA_ARGS__)

enum { READY, NOT_READY, NOT_PRESENT };
enum { CERTIFIED = 1, UNCERTIFIED };
enum { PENDING = (int32_t)0x8000000A, FAILED = (int32_t)0x80004005, ABORTED = (int32_t)0x80004004 };

typedef struct {
    const char *name, *version, *family, *library, *root;
    int state, certification;
} provider;

typedef struct block {
    void *context;
    void (*on_end)(struct block *);
    void (*on_progress)(struct block *, double);
} block;

static provider providers[] = {
    {"VitisAIExecutionProvider", .state = NOT_PRESENT, .certification = UNCERTIFIED},
    {"NvTensorRtRtxExecutionProvider", .state = NOT_READY, .certification = CERTIFIED},
    {"OpenVINOExecutionProvider", .state = NOT_PRESENT, .certification = CERTIFIED},
};

static provider *downloading;
static int polls;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static int has_fault(const char *name)
{
    return strcmp(setting("FIXTURE_CATALOG_FAULT"), name) == 0;
}

static void write_down(const char *what, const provider *p)
{
    FILE *file = fopen(setting("FIXTURE_CATALOG_RECORD"), "a");
    if (!file)
        abort();
    fprintf(file, "%s %s\n", what, p->name);
    fclose(file);
}

/* By any process. */
static int was_downloaded(const provider *p)
{
    char record[1024] = "", line[128];
    FILE *file = fopen(setting("FIXTURE_CATALOG_RECORD"), "r");
    if (file) {
        record[fread(record, 1, sizeof record - 1, file)] = '\0';
        fclose(file);
    }
    snprintf(line, sizeof line, "downloaded %s", p->name);
    return strstr(record, line) != NULL;
}

FUNCTION(int32_t, WinMLEpCatalogCreate, void **catalog)
{
    *catalog = has_fault("create") ? NULL : malloc(1);
    return *catalog ? 0 : FAILED;
}

FUNCTION(void, WinMLEpCatalogRelease, void *catalog)
{
    free(catalog);
}

FUNCTION(int32_t, WinMLEpCatalogEnumProviders, void *catalog,
         int (*take)(provider *, const provider *, void *), void *context)
{
    (void)catalog;
    for (size_t i = 0; i < sizeof providers / sizeof *providers; i++) {
        provider *p = &providers[i];
        p->state = p->state == NOT_PRESENT && was_downloaded(p) ? NOT_READY : p->state;
        if (!take(p, p, context))
            break;
    }
    return 0;
}

FUNCTION(int32_t, WinMLEpGetReadyState, const provider *p, int *state)
{
    *state = p->state;
    return 0;
}

FUNCTION(int32_t, WinMLEpEnsureReady, provider *p)
{
    if (has_fault("ready"))
        return FAILED;
    if (p->state == NOT_PRESENT)
        write_down("downloaded", p);
    p->state = READY;
    return 0;
}

FUNCTION(int32_t, WinMLEpEnsureReadyAsync, provider *p, block *b)
{
    (void)b;
    write_down("began", p);
    downloading = p;
    polls = 0;
    return 0;
}

FUNCTION(int32_t, WinMLAsyncGetStatus, block *b, int wait)
{
    if (!downloading)
        return ABORTED;
    if (!wait && (polls++ == 0 || has_fault("stall"))) {
        b->on_progress(b, 50);
        return PENDING;
    }
    return WinMLEpEnsureReady(downloading);
}

FUNCTION(int32_t, WinMLAsyncCancel, block *b)
{
    (void)b;
    write_down("cancelled", downloading);
    downloading = NULL;
    return 0;
}

FUNCTION(void, WinMLAsyncClose, block *b)
{
    (void)b;
    downloading = NULL;
}

FUNCTION(int32_t, WinMLEpGetLibraryPathSize, const provider *p, size_t *size)
{
    *size =
        p->state == READY && !has_fault("path") ? strlen(setting("FIXTURE_CATALOG_PLUGIN")) + 1 : 0;
    return 0;
}

/* Each provider has a copy of the plugin, since that keeps its name in a global. */
FUNCTION(int32_t, WinMLEpGetLibraryPath, const provider *p, size_t room, char *path, size_t *used)
{
    size_t size = (size_t)snprintf(path, room, "%s", setting("FIXTURE_CATALOG_PLUGIN")) + 1;
    if (size > room)
        return FAILED;
    *strrchr(path, '?') = *p->name;
    if (used)
        *used = size;
    return 0;
}
