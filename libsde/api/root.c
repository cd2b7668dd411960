#include "api/root.h"

#include "base/fork.h"
#include "kinds/metric.h"
#include "registry/publish.h"
#include "registry/selection.h"
#include "threshold/breakpoint.h"
#include "threshold/sampling.h"

static void *
allocate(enum sdei_block_type type, size_t size)
{
    sdei_metrics_open();
    return sdei_arena_alloc(type, size);
}

static void
add_extra(struct sdei_block *block)
{
    sdei_arena_push(&sdei_arena_open()->extras, block);
}

static void
start_child(void)
{
    sdei_fork_begin_epoch();
    sdei_sharing_in_child();
    sdei_selection_disown_callbacks();
}

static const struct sdei_services services = {
    .version = SDEI_SERVICES_VERSION,
    .select = sdei_selection_begin,
    .sample = sdei_sampling_begin,
    .vary_samples = sdei_sampling_vary,
    .break_at = sdei_breakpoint_set,
    .call_callbacks = sdei_selection_call_callbacks,
    .summarise = sdei_selection_summarise,
    .recheck_callbacks = sdei_selection_recheck_callbacks,
    .disown_callbacks = sdei_selection_disown_callbacks,
    .open_arena = sdei_metrics_open,
    .fail = sdei_arena_fail,
    .is_own_process = sdei_arena_is_own,
    .set_finished = sdei_publish_set_finished,
    .before_fork = sdei_sharing_before_fork,
    .in_parent = sdei_sharing_in_parent,
    .in_child = start_child,
    .allocate = allocate,
    .copy_text = sdei_arena_copy_text,
    .add_extra = add_extra,
};

/* It is not const, because a core file leaves out a program's read-only data. */
__attribute__((used)) struct sdei_root sdei_root = {SDEI_ARENA_VERSION, sizeof sdei_root,
                                                    &sdei_arena_location, &services};

/* C cannot write the distance between two objects as a constant. A distance, unlike an address,
 * needs no relocation in the read-only note. */
_Static_assert(sizeof SDEI_NOTE_NAME == 7 && SDEI_NOTE_TYPE == 1, "as in the note below");
__asm__(".pushsection .note.libsde, \"a\", %note\n"
        ".balign 4\n"
        ".long 7, 4, 1\n"
        ".asciz \"" SDEI_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".long sdei_root - .\n"
        ".popsection");
