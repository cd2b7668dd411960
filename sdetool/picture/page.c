#include "picture/page.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "judge/finding.h"
#include "picture/assets.h"
#include "picture/flame.h"
#include "picture/markup.h"
#include "picture/sections.h"
#include "protocol/clock.h"
#include "util/memory.h"

/* The policy has the browser refuse any request, whatever the page may come to hold. */
static void
print_head(const struct report_page *page, FILE *output)
{
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=icon href=\"data:,\">\n",
          output);
    markup_text(output, "<title>", page->title, NAME_WIDTH, " - sdetool report</title>\n");
    fprintf(output, "<style>\n%s%s</style>\n<body>\n", page_css, flame_css);
}

static void
print_header(const struct report_page *page, FILE *output)
{
    const struct courses *courses = page->courses;
    time_t start = (time_t)(page->run->start / NANOSECONDS_PER_SECOND);
    char date[64] = "";

    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S UTC", gmtime_r(&start, &(struct tm){0}));
    markup_text(output, "<header><h1>", page->title, NAME_WIDTH, "</h1>\n");
    fprintf(output, "<p class=about>%" PRIu64 " rank%s, %.3f s", page->run->size,
            plural(page->run->size), (double)(courses->to - courses->from) / 1e9);
    if (page->is_window)
        fprintf(output, ", <b>from %.3f s to %.3f s</b>", (double)courses->from / 1e9,
                (double)courses->to / 1e9);
    fprintf(output, ", recorded at %s</p></header>\n", date);
}

static void
print_verdict(const struct report_page *page, FILE *output)
{
    size_t counts[FAILED + 1] = {0}, all = page->findings->count;

    FOR_EACH(const struct finding, finding, page->findings)
        counts[finding->outcome]++;
    if (counts[FAILED])
        fprintf(output, "<p class=\"banner failed\"><b>Failed:</b> %zu of %zu check%s.</p>\n",
                counts[FAILED], all, plural(all));
    else if (page->is_strict && (page->run->incomplete || run_count_missing_ranks(page->run)))
        fputs("<p class=\"banner failed\"><b>Failed:</b> the recording is not whole, and --strict "
              "is given.</p>\n",
              output);
    else if (counts[DOUBTED])
        fprintf(output,
                "<p class=\"banner doubt\"><b>Holds so far:</b> values are in doubt in %zu of %zu "
                "check%s.</p>\n",
                counts[DOUBTED], all, plural(all));
    else if (counts[PASSED])
        fprintf(output, "<p class=\"banner passed\"><b>Passed:</b> %zu of %zu check%s%s.</p>\n",
                counts[PASSED], all, plural(all), counts[SKIPPED] ? ", with the rest skipped" : "");
}

static void
print_doubts(const struct run *run, FILE *output)
{
    uint64_t missing = run_count_missing_ranks(run);

    if (missing)
        fprintf(output,
                "<p class=\"banner doubt\"><b>Missing ranks:</b> the totals lack %" PRIu64
                " of the job's %" PRIu64 " ranks.</p>\n",
                missing, run->size);
    if (run->incomplete)
        markup_text(output, "<p class=\"banner doubt\"><b>The recording is incomplete:</b> ",
                    run->incomplete, SENTENCE_WIDTH, "</p>\n");
    if (run->is_doubtful)
        fputs("<p class=\"banner doubt\"><b>No total is final:</b> a file of the recording is "
              "damaged, a copy, or another job's.</p>\n",
              output);
}

static void
print_sections(const struct report_page *page, FILE *output)
{
    const struct run *run = page->run;

    section_findings(page->findings, output);
    fputs("<nav hidden><input type=search placeholder=\"Filter events\" "
          "aria-label=\"Filter events\"><output></output></nav>\n",
          output);
    section_totals(run, output);
    section_timelines(run, page->courses, output);
    section_histograms(run, output);
    if (page->is_window && page->had_tree_or_profile)
        fputs("<p class=limit>Left out: the tree of regions and the profile, which are of the "
              "whole run, and do not go with --from or --to.</p>\n",
              output);
    if (!page->is_window)
        section_tree(run, output);
    if (!page->is_window && run->profile.event) {
        fputs("<section id=profile><h2>Flame graph</h2>\n", output);
        flame_print_in_page(&run->profile, output);
        fputs("</section>\n", output);
    }
}

/* It is put together in memory, where the sections can tell their size, even if it is for a pipe.
 */
void
page_print(const struct report_page *page, FILE *output)
{
    char *text;
    size_t size;
    FILE *draft = must(open_memstream(&text, &size));

    print_head(page, draft);
    print_header(page, draft);
    print_verdict(page, draft);
    print_doubts(page->run, draft);
    print_sections(page, draft);
    fprintf(draft,
            "<footer>Made by <code>sdetool report</code>. Totals that are whole numbers are exact "
            "within 64 bits, "
            "and charts are rounded. In a name of over %d characters, … stands for the middle."
            "</footer>\n<script>\n%s%s</script>\n</html>\n",
            NAME_WIDTH, page_js, flame_js);
    fclose(draft);
    fwrite(must(text), 1, size, output);
    free(text);
}
