/* The table of totals. It is plain text, so it is exact, and needs no script. */
#include "show/totals.h"

#include "picture/caption.h"
#include "picture/markup.h"
#include "picture/sections.h"
#include "show/report.h"

enum {
    MOST_ROWS = 3000,
    MEMBERS_IF_CROWDED = 100, /* so that a large family leaves room for the events after it */
};

static void
print_cell(struct sde_value value, FILE *output)
{
    fputs("<td>", output);
    markup_value(output, value);
}

static void
print_row(const struct event *event, bool has_spread, FILE *output)
{
    struct total total = total_of_event(event);

    fputs(event->parent || event_follows_family(event) ? "<tr class=\"event minor\"><th>"
                                                       : "<tr class=event><th>",
          output);
    caption_print(event, total, false, output);
    print_cell(total.value, output);
    markup_text(output, "<td>", totals_unit(event), NAME_WIDTH, "");
    if (has_spread) {
        struct spread spread = report_spread(event);

        print_cell(spread.minimum, output);
        print_cell(spread.mean, output);
        print_cell(spread.maximum, output);
        print_cell(spread.maximum.type ? value_of_integer(spread.rank_of_maximum) : spread.maximum,
                   output);
    }
    fputc('\n', output);
}

void
section_totals(const struct run *run, FILE *output)
{
    struct list events = run_chosen_with_modifiers(run);
    size_t rows = 0, shown = 0, members = 0;
    long start = ftell(output);

    FOR_EACH(const struct event, event, &events)
        rows += totals_has_row(event);
    fputs("<section id=totals><h2>Totals</h2>\n", output);
    if (rows)
        fprintf(output,
                "<div class=scroll><table class=\"numbers totals\">\n"
                "<thead><tr><th>Event<th>Total<th>%s<tbody>\n",
                run->size > 1 ? "<th>Rank min<th>Rank mean<th>Rank max<th>Max at rank" : "");
    FOR_EACH(const struct event, event, &events) {
        members = event_follows_family(event) ? members + 1 : 0;
        if (!totals_has_row(event) || (rows > MOST_ROWS && members > MEMBERS_IF_CROWDED) ||
            shown == MOST_ROWS || markup_exceeds(output, start, TOTALS_BYTES))
            continue;
        print_row(event, run->size > 1, output);
        shown++;
    }
    fputs(rows ? "</table></div>\n" : "<p class=about>The recording has no events.</p>\n", output);
    if (shown < rows)
        fprintf(output,
                "<p class=limit>Left out: %zu of %zu totals. <code>sdetool report</code> prints "
                "them all.</p>\n",
                rows - shown, rows);
    fputs("</section>\n", output);
    list_clear(&events, NULL);
}
