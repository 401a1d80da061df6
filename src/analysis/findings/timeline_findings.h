/* What the rules of the timeline share. Times here are sums over all of its GPUs. */
#ifndef KS_ANALYSIS_FINDINGS_TIMELINE_FINDINGS_H
#define KS_ANALYSIS_FINDINGS_TIMELINE_FINDINGS_H

#include "analysis/findings/findings.h"
#include "analysis/timeline/timeline.h"

typedef struct ks_line_loss {
    int64_t site; /* any on the line, or KS_NONE */
    double lost_ns, saved_ns, bytes;
} ks_line_loss;

/* Sums by source line. A zeroed one is empty. */
typedef struct ks_line_losses {
    KS_ARRAY(ks_line_loss) list;
    ks_map positions;
} ks_line_losses;

void ks_add_loss(const ks_facts *facts, ks_line_losses *losses, int64_t site, ks_line_loss loss,
                 ks_findings *found);
ks_line_loss *ks_find_loss(const ks_facts *facts, const ks_line_losses *losses, int64_t site);

/* Puts the most saved first, and says how many deserve a finding. No more may be added then. */
size_t ks_rank_losses(const ks_facts *facts, ks_line_losses *losses);
void ks_line_losses_clear(ks_line_losses *losses);

bool ks_is_worth_a_fix(const ks_facts *facts, double saved_ns);

/* For one GPU, on average. */
ks_phrase ks_timeline_duration(const ks_facts *facts, double ns);

/* `before` and such as "train.py:12", or "" for a site without a line. */
const char *ks_at_line(const ks_facts *facts, ks_findings *found, const char *before, int64_t site);

/* One with that place and gain, for the rule to give its texts and add. */
ks_finding ks_timeline_finding(const ks_facts *facts, int64_t site, double saved_ns);

/* Ends its detail with the gain. */
void ks_add_timeline_finding(const ks_facts *facts, ks_findings *found, ks_finding finding);

/* Puts the findings from `first` on in the order of their gains. */
void ks_rank_timeline_findings(ks_findings *found, size_t first);

#endif
