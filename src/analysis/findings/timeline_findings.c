#include "analysis/findings/timeline_findings.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LINES = 3, /* of one rule */
    LEAST_SAVED_NS = 100 * 1000
};

static const double least_saved_share = 0.03;

/* Equal texts of one table have equal addresses. */
typedef struct line_key {
    const char *file;
    int64_t line;
} line_key;

static line_key line_of(const ks_facts *facts, int64_t site) {
    const ks_site *row = site == KS_NONE ? NULL : &facts->profile->sites.rows[site];
    return row && *row->file ? (line_key){row->file, row->line} : (line_key){NULL, KS_NONE};
}

ks_line_loss *ks_find_loss(const ks_facts *facts, const ks_line_losses *losses, int64_t site) {
    line_key key = line_of(facts, site);
    int64_t position = ks_map_get(&losses->positions, &key, sizeof key);
    return position == KS_NONE || !losses->list.items ? NULL : &losses->list.items[position];
}

void ks_add_loss(const ks_facts *facts, ks_line_losses *losses, int64_t site, ks_line_loss loss,
                 ks_findings *found) {
    ks_line_loss *sum = ks_find_loss(facts, losses, site);
    if (sum) {
        sum->lost_ns += loss.lost_ns;
        sum->saved_ns += loss.saved_ns;
        sum->bytes += loss.bytes;
        return;
    }
    line_key key = line_of(facts, site);
    int64_t position = (int64_t)losses->list.count;
    loss.site = site;
    if (ks_findings_check(found, ks_array_push(&losses->list, loss)))
        ks_findings_check(found, ks_map_put(&losses->positions, &key, sizeof key, position));
}

static int most_saved_first(const void *left, const void *right) {
    const ks_line_loss *a = left, *b = right;
    return (a->saved_ns < b->saved_ns) - (a->saved_ns > b->saved_ns);
}

size_t ks_rank_losses(const ks_facts *facts, ks_line_losses *losses) {
    if (losses->list.count > 0)
        qsort(losses->list.items, losses->list.count, sizeof(ks_line_loss), most_saved_first);
    size_t count = 0;
    while (count < losses->list.count && count < MOST_LINES &&
           ks_is_worth_a_fix(facts, losses->list.items[count].saved_ns))
        count++;
    return count;
}

void ks_line_losses_clear(ks_line_losses *losses) {
    free(losses->list.items);
    ks_map_clear(&losses->positions);
}

bool ks_is_worth_a_fix(const ks_facts *facts, double saved_ns) {
    return saved_ns >= LEAST_SAVED_NS && saved_ns >= least_saved_share * facts->timeline->wall_ns;
}

ks_phrase ks_timeline_duration(const ks_facts *facts, double ns) {
    return ks_phrase_duration(ns / (double)facts->timeline->gpus.count, KS_DURATION_ROUGH);
}

const char *ks_at_line(const ks_facts *facts, ks_findings *found, const char *before,
                       int64_t site) {
    line_key key = line_of(facts, site);
    if (!key.file)
        return "";
    return ks_findings_printf(found, "%s%s", before, ks_findings_place(found, key.file, key.line));
}

/* Code loads only once, and recording makes each kernel's first launch load it again. So gains
 * leave that time out, unless another GPU may have been waiting for it. */
static double loading_ns(const ks_facts *facts) {
    const ks_timeline *timeline = facts->timeline;
    return timeline->gpus.count == 1 ? timeline->parts.idle_ns[KS_IDLE_MODULE] : 0;
}

ks_finding ks_timeline_finding(const ks_facts *facts, int64_t site, double saved_ns) {
    line_key key = line_of(facts, site);
    double wall_ns = facts->timeline->wall_ns - loading_ns(facts);
    return (ks_finding){.file = key.file,
                        .line = key.line,
                        .speedup = wall_ns / fmax(wall_ns - saved_ns, 1),
                        .speedup_low = NAN,
                        .speedup_high = NAN,
                        .warp_time_pct = NAN};
}

static const char *stretch_of(const ks_timeline *timeline) {
    if (!timeline->is_narrowed)
        return "the wall time";
    return timeline->steps->are_open_ended ? "the time after the warm-up"
                                           : "each step after the warm-up";
}

void ks_add_timeline_finding(const ks_facts *facts, ks_findings *found, ks_finding finding) {
    bool loads_much = loading_ns(facts) >= least_saved_share * facts->timeline->wall_ns;
    finding.detail = ks_findings_printf(
        found, "%s%sA fix would save about %s of %s%s.", finding.detail ? finding.detail : "",
        finding.detail ? " " : "", ks_phrase_real('f', 0, 100 - 100 / finding.speedup, "%").text,
        stretch_of(facts->timeline), loads_much ? ", apart from loading code" : "");
    ks_findings_add(found, finding);
}

static int most_gain_first(const void *left, const void *right) {
    const ks_finding *a = left, *b = right;
    return (a->speedup < b->speedup) - (a->speedup > b->speedup);
}

void ks_rank_timeline_findings(ks_findings *found, size_t first) {
    if (found->list.count > first)
        qsort(found->list.rows + first, found->list.count - first, sizeof(ks_finding),
              most_gain_first);
}
