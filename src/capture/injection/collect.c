/* Joins the journals of a run. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/injection/compact.h"
#include "capture/injection/entries.h"
#include "capture/injection/options.h"
#include "capture/injection/turns.h"
#include "kernelscope/merge.h"

typedef struct listing {
    const char *folder;
    struct dirent **files;
    int count;
} listing;

static int is_journal(const struct dirent *file) {
    return ks_ends_with(file->d_name, KS_JOURNAL_SUFFIX);
}

static double size_of(const listing *journals, int position) {
    char path[PATH_MAX];
    struct stat facts;
    bool is_known =
        ks_run_path(path, journals->folder, journals->files[position]->d_name) == KS_OK &&
        stat(path, &facts) == 0;
    return is_known ? (double)facts.st_size : 0;
}

/* One process's damaged journal is no reason to lose the others. */
static ks_status add_journal(ks_profile *profile, const char *folder, const char *name,
                             ks_compaction_job *job) {
    char path[PATH_MAX];
    ks_profile *part;
    ks_status status = ks_profile_new(&part);
    if (status == KS_OK)
        status = ks_run_path(path, folder, name);
    if (status == KS_OK)
        status = ks_journal_compact(path, job, part);
    if (status == KS_OK && job->has_hotspots)
        status = ks_profile_set(part, "hotspots", "yes");
    if (status == KS_OK)
        status = ks_profile_merge(profile, part);
    ks_profile_free(part);
    if (status == KS_OK || status == KS_ERROR_MEMORY)
        return status;
    return ks_profile_warn(profile, KS_NONE, KS_WARNING_FAILURE, "The journal '%s' is left out. %s",
                           name, ks_last_error());
}

static ks_status explain_none_chosen(ks_profile *profile, const char *launched) {
    const char *hint = "";
    if (ks_profile_setting(profile, "profiler_range"))
        hint = " Check that it calls cudaProfilerStart.";
    else if (ks_profile_setting(profile, "range") || ks_profile_setting(profile, "module"))
        hint = " A run with only --stacks lists its ranges and modules.";
    return ks_profile_warn(profile, KS_NONE, "none_chosen",
                           "The options chose none of the program's kernels.%s It launched: %s.",
                           hint, launched);
}

static ks_status add_journals(ks_profile *profile, const listing *journals) {
    ks_compaction_job job = {
        .has_hotspots = ks_profile_setting(profile, "hotspots") != NULL,
        .samples_first = ks_profile_setting(profile, KS_SETTING_SAMPLED_FIRST) != NULL,
        .follows_profiler = ks_profile_setting(profile, "profiler_range") != NULL};
    double all_bytes = 1;
    for (int at = 0; at < journals->count; at++)
        all_bytes += size_of(journals, at);
    ks_status status = KS_OK;
    for (int at = 0; status == KS_OK && at < journals->count; at++) {
        /* If there are too many, each process keeps about the same part of its launches. */
        job.most_launches = 1 + (size_t)(KS_MOST_LAUNCHES * size_of(journals, at) / all_bytes);
        status = add_journal(profile, journals->folder, journals->files[at]->d_name, &job);
    }
    char *launched = NULL;
    ks_status listed = ks_text_finish(&job.launched, &launched);
    if (status == KS_OK)
        status = listed;
    bool has_samples = profile->sampling.sampled_kernels.count > 0;
    if (status == KS_OK && job.samples_first && has_samples)
        status = ks_warn_of_missed_turns(profile);
    else if (status == KS_OK && profile->activities.count == 0 && *launched &&
             !ks_profile_has_warning(profile, "left_out"))
        status = explain_none_chosen(profile, launched);
    free(launched);
    ks_map_clear(&job.names);
    return status;
}

ks_status ks_run_collect(const char *folder, ks_profile **profile) {
    if (!profile)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a place to put the profile.");
    ks_status status = ks_run_read(folder, profile);
    if (status != KS_OK)
        return status;
    /* These are the names as they were given. The journals have what they expanded to. */
    ks_table_clear(&(*profile)->metrics.table);
    listing journals = {.folder = folder};
    journals.count = scandir(folder, &journals.files, is_journal, alphasort);
    status = journals.count < 0
                 ? ks_fail(KS_ERROR_IO, "Could not list '%s': %s.", folder, strerror(errno))
                 : add_journals(*profile, &journals);
    for (int at = 0; at < journals.count; at++)
        free(journals.files[at]);
    free(journals.files);
    if (status != KS_OK) {
        ks_profile_free(*profile);
        *profile = NULL;
    }
    return status;
}
