/* Finds lines in the source text that a profile carries. */
#ifndef KS_ANALYSIS_HOTSPOTS_EXCERPTS_H
#define KS_ANALYSIS_HOTSPOTS_EXCERPTS_H

#include "base/array.h"
#include "profile/profile.h"

/* Start with `profile` set and the rest zeroed. */
typedef struct ks_excerpts {
    const ks_profile *profile;
    ks_map files;           /* each path that has been asked for, and its place in `texts` */
    KS_ARRAY(char *) texts; /* with each line ended by a NUL */
    ks_map starts;          /* where a text's line begins */
} ks_excerpts;

/* Gives the line without its indentation and ending, or "". It lasts until clearing. */
ks_status ks_excerpts_line(ks_excerpts *excerpts, const char *file, int64_t number,
                           const char **text);
void ks_excerpts_clear(ks_excerpts *excerpts);

#endif
