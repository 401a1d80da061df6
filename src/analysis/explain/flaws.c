#include "analysis/explain/flaws.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/hotspots/excerpts.h"

typedef struct line_waste {
    double weight;
    ks_work whole;
} line_waste;

static void choose_line(const ks_kernel_work *code, const line_waste *lines,
                        ks_culprits *culprits) {
    size_t worst = 0;
    for (size_t at = 1; at < code->lines.count; at++)
        worst = lines[at].weight > lines[worst].weight ? at : worst;
    if (!(lines[worst].weight > 0))
        return;
    culprits->line = &code->lines.items[worst];
    culprits->on_line = lines[worst].whole;
    for (size_t at = 0; at < code->lines.count; at++)
        culprits->other_lines += at != worst && lines[at].weight >= lines[worst].weight / 4;
}

ks_culprits ks_find_culprits(const ks_kernel_facts *kernel, ks_waste *waste, ks_findings *found) {
    const ks_kernel_work *code = &kernel->work;
    ks_culprits culprits = {0};
    line_waste *lines = calloc(code->lines.count + 1, sizeof *lines);
    if (!lines) {
        ks_findings_check(found, ks_out_of_memory());
        return culprits;
    }
    double executed = fmax(code->total.executed, 1);
    for (size_t at = 0; at < code->instructions.count; at++) {
        const ks_instruction_work *own = &code->instructions.items[at];
        double part = waste(kernel, own);
        if (!(part > 0))
            continue;
        ks_work_add(&culprits.whole, &own->work, 1);
        ks_work_add(&culprits.wasted, &own->work, part);
        ks_work_add(&lines[own->line].whole, &own->work, 1);
        lines[own->line].weight += part * (own->work.time + own->work.executed / executed);
    }
    culprits.instruction_share = culprits.wasted.executed / executed;
    choose_line(code, lines, &culprits);
    free(lines);
    return culprits;
}

bool ks_may_never_run(const ks_kernel_facts *kernel, const ks_instruction_work *instruction) {
    return !kernel->work.is_sampled && kernel->work.lines.items[instruction->line].converts;
}

ks_fix ks_fix_of(const ks_kernel_facts *kernel, const ks_culprits *culprits) {
    return (ks_fix){.removed[KS_UNIT_ISSUE] = culprits->instruction_share,
                    .warp_time = kernel->work.is_sampled ? culprits->wasted.time : NAN};
}

static const char *in_terms_of(ks_framework framework, const ks_advice *advice) {
    const char *const own[KS_FRAMEWORK_COUNT] = {
        [KS_TRITON] = advice->triton,     [KS_WARP] = advice->warp,
        [KS_GLUON] = advice->gluon,       [KS_HELION] = advice->helion,
        [KS_INDUCTOR] = advice->inductor, [KS_CUTE] = advice->cute,
        [KS_TILELANG] = advice->tilelang, [KS_CUTILE] = advice->cutile};
    if (own[framework])
        return own[framework];
    /* Its user chooses neither the code nor how it is launched. */
    if (framework == KS_INDUCTOR)
        return "torch.compile generated this kernel, so try mode=\"max-autotune\", or other "
               "shapes, "
               "layouts or types.";
    return ks_is_built_on_triton(framework) && advice->triton ? advice->triton : advice->cuda;
}

static const char *advice_for(const ks_kernel_facts *kernel, ks_findings *found,
                              const ks_advice *advice) {
    if (!*kernel->library)
        return in_terms_of(kernel->framework, advice);
    return ks_findings_printf(
        found, "The kernel is %s's, so try other shapes, layouts or types, or write your own.",
        ks_findings_name(found, kernel->library, 40));
}

ks_source_frame ks_line_with(const ks_kernel_facts *kernel, ks_findings *found, const char *word) {
    const int64_t most_lines = 200;
    ks_source_frame place = kernel->start;
    if (!kernel->analysis || place.line <= 0)
        return place;
    ks_excerpts excerpts = {kernel->analysis->listing.profile};
    int depth = 0;
    for (int64_t line = place.line; line < kernel->start.line + most_lines; line++) {
        const char *text = "";
        ks_findings_check(found, ks_excerpts_line(&excerpts, place.file, line, &text));
        bool is_found = strstr(text, word), closes = strchr(text, '}');
        for (; *text; text++)
            depth += (*text == '{') - (*text == '}');
        place.line = is_found ? line : place.line;
        if (is_found || (closes && depth <= 0))
            break;
    }
    ks_excerpts_clear(&excerpts);
    return place;
}

static const char *source_at(const ks_kernel_facts *kernel, ks_findings *found,
                             ks_source_frame place) {
    if (!kernel->analysis)
        return "";
    ks_excerpts excerpts = {kernel->analysis->listing.profile};
    const char *source = "";
    ks_findings_check(found, ks_excerpts_line(&excerpts, place.file, place.line, &source));
    source = ks_findings_printf(found, "%s", source);
    ks_excerpts_clear(&excerpts);
    return source;
}

void ks_add_flaw(const ks_kernel_facts *kernel, ks_findings *found, const ks_flaw *flaw) {
    ks_gain gain = ks_gain_estimate(kernel, &flaw->fix);
    bool is_at_roof = ks_highest_load(kernel->loads) >= KS_ROOF;
    bool needs_a_gain = flaw->is_common || *kernel->library; /* whose code its user can't change */
    if (needs_a_gain && (gain.speedup == 1 || (is_at_roof && gain.low == 1)))
        return;
    bool has_line = flaw->culprits && flaw->culprits->line;
    ks_source_frame place = has_line ? flaw->culprits->line->place : kernel->start;
    size_t others = has_line && place.line > 0 ? flaw->culprits->other_lines : 0;
    if (flaw->place.file && *flaw->place.file) {
        place = flaw->place;
        others = 0;
    }
    ks_finding finding = {
        .file = place.file,
        .line = place.line,
        .function = place.function,
        .source = source_at(kernel, found, place),
        .detail = others == 0
                      ? flaw->evidence
                      : ks_findings_printf(found, "%s %zu more %s the same.", flaw->evidence,
                                           others, others == 1 ? "line does" : "lines do"),
        .advice = advice_for(kernel, found, &flaw->advice),
        .speedup = gain.speedup,
        .speedup_low = gain.low,
        .speedup_high = gain.high,
        .next_limit = gain.next_limit,
        .warp_time_pct = 100 * (1 - (1 - flaw->fix.warp_time) / fmax(flaw->fix.more_warps, 1)),
    };
    ks_findings_add(found, finding);
}

double ks_speedup_found(const ks_findings *found, const char *rule) {
    double highest = 0;
    for (size_t at = found->list.count; at-- > 0;) {
        const ks_finding *earlier = &found->list.rows[at];
        if (earlier->subject != found->defaults.subject ||
            strcmp(earlier->scope, found->defaults.scope) != 0)
            break;
        if (strcmp(earlier->kind, KS_KIND_FLAW) == 0 && (!rule || strcmp(earlier->rule, rule) == 0))
            highest = fmax(highest, isnan(earlier->speedup) ? INFINITY : earlier->speedup);
    }
    return highest;
}

ks_phrase ks_phrase_factor(double factor) {
    return ks_phrase_real('f', factor < 1.195 ? 2 : factor < 9.95 ? 1 : 0, factor, "x");
}

ks_phrase ks_phrase_part(double part) {
    return ks_phrase_real('f', part < 0.0095 ? 1 : 0, 100 * part, "%");
}
