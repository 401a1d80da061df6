/* Finds lines in the source text that a profile carries. */
#ifndef KS_ANALYSIS_HOTSPOTS_EXCERPTS_H
#define KS_ANALYSIS_HOTSPOTS_EXCERPTS_H

#include "base/array.h"
#include "profile/profile.h"

/* Start with `profile` set and the rest zeroed. */
typedef struct ks_excerpts {
    const ks_profile *profile;
    ks_map starts; /* where each line begins, in the sources that have been split */
    char *line;
} ks_excerpts;

/* Gives the line without its indentation and ending, or "". It lasts until the next call. */
ks_status ks_excerpts_line(ks_excerpts *excerpts, const char *file, int64_t line,
                           const char **text);
void ks_excerpts_clear(ks_excerpts *excerpts);

#endif
