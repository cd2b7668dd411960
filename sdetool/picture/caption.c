#include "picture/caption.h"

#include <stdlib.h>

#include "picture/markup.h"
#include "show/notes.h"

void
caption_print(const struct event *event, struct total total, bool is_brief, FILE *output)
{
    char *notes = notes_of(extent_of_event(event), total);
    bool is_in_doubt =
        total_doubt(total) || (!total.is_final && !total.is_current) || event->errors;

    if (*event->description && !event->parent && !event_follows_family(event))
        markup_text(output, "<code title=\"", event->description, SENTENCE_WIDTH, "\">");
    else
        fputs("<code>", output);
    markup_text(output, "", event->name, NAME_WIDTH, "</code>");
    if (*notes && (is_in_doubt || !is_brief))
        markup_text(output, is_in_doubt ? " <small class=doubt>" : " <small>", notes,
                    SENTENCE_WIDTH, "</small>");
    free(notes);
}
