/* The providers of Windows ML, through the C API of its catalog. They are plugins that Windows
 * downloads, keeps up to date and shares among programs. */
#include <inttypes.h>
#include <stdatomic.h>

#include "os/system.h"
#include "os/thread.h"
#include "runtime/ort.h"

#define CATALOG_FILE "Microsoft.Windows.AI.MachineLearning" HN_LIBRARY_SUFFIX

/* The catalog's types. A result is an HRESULT, so a failure is negative. */

typedef int32_t result;

enum { READY, NOT_READY, NOT_PRESENT }; /* the second is installed, but unknown to this process */
enum { CERTIFIED = 1 };
#define STILL_PENDING 0x8000000AU

typedef struct {
    const char *name, *version, *package, *library, *folder;
    int state, certification;
} listing;

typedef struct operation {
    void *user;
    void (*on_end)(struct operation *);
    void (*on_progress)(struct operation *, double percent);
} operation;

typedef int listing_fn(void *provider, const listing *, void *user); /* 0 stops the list */

typedef struct {
    result (*create)(void **catalog);
    void (*release)(void *catalog);
    result (*list)(void *catalog, listing_fn *, void *user);
    result (*state)(void *provider, int *state);
    result (*make_ready)(void *provider);
    result (*begin_making_ready)(void *provider, operation *);
    result (*path_size)(void *provider, size_t *size);
    result (*path)(void *provider, size_t room, char *path, size_t *used);
    result (*status)(operation *, int wait);
    result (*cancel)(operation *);
    void (*close)(operation *);
} catalog_api;

static const char *const function_names[] = {
    "WinMLEpCatalogCreate",      "WinMLEpCatalogRelease", "WinMLEpCatalogEnumProviders",
    "WinMLEpGetReadyState",      "WinMLEpEnsureReady",    "WinMLEpEnsureReadyAsync",
    "WinMLEpGetLibraryPathSize", "WinMLEpGetLibraryPath", "WinMLAsyncGetStatus",
    "WinMLAsyncCancel",          "WinMLAsyncClose"};

/* Listing */

enum { MOST_OFFERS = 32, LONGEST_NAME = 128 };

typedef struct hn_offer {
    const catalog_api *api;
    void *handle; /* which lasts as long as the catalog */
    char name[LONGEST_NAME];
} hn_offer;

typedef struct {
    catalog_api api;
    void *handle;
    hn_offer offers[MOST_OFFERS];
    size_t count;
} catalog;

static hone_status check(result outcome, const char *failure, hone_error *err)
{
    if (outcome >= 0)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s (error 0x%08" PRIX32 ")", failure,
                   (uint32_t)outcome);
}

/* Beside the runtime or hone, or where pip puts it. The system is never left to search. */
static const char *find_catalog(hn_arena *arena, const hn_runtime *runtime)
{
    hn_strings folders = {0}, sites = hn_ort_site_packages(arena, runtime);
    HN_PUSH(arena, folders, hn_path_folder(arena, runtime->path));
    const char *own = hn_library_path(arena, (hn_any_function *)find_catalog);
    if (own)
        HN_PUSH(arena, folders, hn_path_folder(arena, own));
    for (size_t i = 0; i < sites.count; i++)
        HN_PUSH(arena, folders, hn_path_join(arena, sites.items[i], "windowsml/lib"));
    const char *path = NULL;
    for (size_t i = 0; i < folders.count && !path; i++)
        path = hn_path_resolve(arena, hn_path_join(arena, folders.items[i], CATALOG_FILE));
    return path;
}

/* It allocates nothing, since running out of memory must not jump out of the catalog's code. */
static int note_offer(void *provider, const listing *entry, void *user)
{
    catalog *c = user;
    if (entry && entry->name && entry->certification == CERTIFIED &&
        strlen(entry->name) < LONGEST_NAME && c->count < MOST_OFFERS) {
        hn_offer *offer = &c->offers[c->count++];
        *offer = (hn_offer){.api = &c->api, .handle = provider};
        memcpy(offer->name, entry->name, strlen(entry->name));
    }
    return 1;
}

static void release_catalog(void *resource)
{
    const catalog *c = resource;
    c->api.release(c->handle);
}

static hone_status open_catalog(hn_arena *arena, const char *path, catalog *c, hone_error *err)
{
    hn_any_function *functions[HN_COUNT(function_names)];
    _Static_assert(sizeof functions == sizeof c->api, "each function has its name, in order");
    for (size_t i = 0; i < HN_COUNT(function_names); i++)
        HN_TRY(hn_library_function(path, function_names[i], &functions[i], err));
    memcpy(&c->api, (const void *)functions, sizeof c->api);
    HN_TRY(check(c->api.create(&c->handle), "it does not open", err));
    hn_arena_defer(arena, release_catalog, c);
    return check(c->api.list(c->handle, note_offer, c), "it gives no list", err);
}

/* The catalog and the runtime spell TensorRT RTX in different cases. */
static const char *usual_name(const char *name)
{
    for (size_t i = 0; i < hn_known_provider_count; i++)
        if (hn_streq_nocase(name, hn_known_providers[i].name))
            return hn_known_providers[i].name;
    return name;
}

static void ask_catalog(const hn_runtime *runtime, hn_windows_ml *out)
{
    hn_arena *arena = runtime->arena;
    out->asked = true;
    const char *path = find_catalog(arena, runtime);
    if (!path) {
        out->problem = HN_ON_WINDOWS ? "it was not found. Run `pip install windowsml` in an active "
                                       "virtual environment, or put " CATALOG_FILE " beside hone"
                                     : "it exists only on Windows";
        return;
    }
    catalog *c = HN_NEW(arena, catalog);
    hone_error why;
    if (open_catalog(arena, path, c, &why) != HONE_OK) {
        out->problem = hn_format(arena, "its catalog '%s' is unusable: %s", path, why.message);
        hn_log(&runtime->logger, HONE_LOG_WARNING, "runtime", "Windows ML is left out: %s",
               out->problem);
        return;
    }
    for (const hn_offer *offer = c->offers; offer < c->offers + c->count; offer++)
        HN_PUSH(arena, out->sources, (hn_source){usual_name(offer->name), path, .offer = offer});
}

hn_sources hn_ort_offered_sources(const hn_runtime *runtime)
{
    if (!runtime->windows_ml->asked)
        ask_catalog(runtime, runtime->windows_ml);
    return runtime->windows_ml->sources;
}

/* Using a provider */

/* In doubt it is not, since making it ready would then download it. */
static bool is_installed(const hn_offer *offer)
{
    int state = NOT_PRESENT;
    return offer->api->state(offer->handle, &state) >= 0 && (state == READY || state == NOT_READY);
}

hone_status hn_ort_offered_library(hn_arena *arena, hn_source source, const char **out,
                                   hone_error *err)
{
    const hn_offer *offer = source.offer;
    if (!is_installed(offer))
        return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                       "%s is not installed; `hone sys --ep %s --install` gets it from Windows ML",
                       source.name, hn_provider_word(source.name));
    const char *failure = hn_format(arena, "Windows ML cannot prepare %s", source.name);
    size_t size = 0;
    HN_TRY(check(offer->api->make_ready(offer->handle), failure, err));
    HN_TRY(check(offer->api->path_size(offer->handle, &size), failure, err));
    char *path = HN_ARRAY(arena, char, size + 1);
    if (size)
        HN_TRY(check(offer->api->path(offer->handle, size, path, NULL), failure, err));
    if (!*path)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s: it names no library", failure);
    *out = path;
    return HONE_OK;
}

/* Installing */

enum { WHOLE = 100, NAP_MILLISECONDS = 100 };

typedef struct {
    operation operation;
    const catalog_api *api;
    atomic_int percent;
    bool is_running;
} download;

/* On a thread of the catalog's. */
static void note_progress(operation *o, double percent)
{
    download *d = o->user;
    atomic_store(&d->percent, percent >= WHOLE ? WHOLE - 1 : percent > 0 ? (int)percent : 0);
}

static void end_download(void *resource)
{
    download *d = resource;
    if (d->is_running) {
        (void)d->api->cancel(&d->operation);
        (void)d->api->status(&d->operation, true);
    }
    d->api->close(&d->operation);
}

static result run_download(hn_arena *scratch, const hn_logger *logger, const hn_offer *offer)
{
    download *d = HN_NEW(scratch, download);
    d->operation = (operation){d, .on_progress = note_progress};
    d->api = offer->api;
    result outcome = d->api->begin_making_ready(offer->handle, &d->operation);
    d->is_running = outcome >= 0;
    hn_arena_defer(scratch, end_download, d);
    if (!d->is_running)
        return outcome;
    while ((uint32_t)d->api->status(&d->operation, false) == STILL_PENDING) {
        hn_progress(logger, "downloading", (size_t)atomic_load(&d->percent), WHOLE);
        hn_sleep(NAP_MILLISECONDS);
    }
    outcome = d->api->status(&d->operation, true);
    d->is_running = false;
    hn_progress(logger, "downloading", WHOLE, WHOLE);
    return outcome;
}

static hone_status install_one(const hn_runtime *runtime, hn_source source, hone_error *err)
{
    if (!source.offer || is_installed(source.offer))
        return HONE_OK;
    hn_log(&runtime->logger, HONE_LOG_INFO, "runtime", "Windows ML is downloading %s", source.name);
    hn_arena *scratch = hn_arena_new();
    hone_status status =
        check(run_download(scratch, &runtime->logger, source.offer),
              hn_format(scratch, "Windows ML cannot install %s", source.name), err);
    hn_arena_free(scratch);
    return status;
}

static hone_status install_among(hn_arena *scratch, const hn_runtime *runtime, hn_strings names,
                                 hone_error *err)
{
    hn_sources sources = hn_runtime_sources(scratch, runtime);
    if (runtime->windows_ml->problem)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "--install needs Windows ML, but %s",
                       runtime->windows_ml->problem);
    hn_strings at_hand = {0};
    for (size_t i = 0; i < sources.count; i++)
        HN_PUSH(scratch, at_hand, sources.items[i].name);
    for (size_t i = 0; i < names.count; i++)
        if (!hn_strings_has(at_hand, names.items[i]))
            return hn_fail(
                err, HONE_ERROR_NO_RUNTIME,
                "Windows ML offers no %s for this machine; `hone sys` lists what it offers",
                names.items[i]);
    for (size_t i = 0; i < sources.count; i++)
        if (!names.count || hn_strings_has(names, sources.items[i].name))
            HN_TRY(install_one(runtime, sources.items[i], err));
    return HONE_OK;
}

hone_status hn_runtime_install(const hn_runtime *runtime, hn_strings names, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = install_among(scratch, runtime, names, err);
    hn_arena_free(scratch);
    return status;
}
