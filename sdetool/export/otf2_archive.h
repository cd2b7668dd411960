/* The files of an OTF2 archive. They are written in a draft folder, and moved into place when they
 * are complete. Any failure removes the draft, and ends the tool with one message. There is one
 * archive at a time. */
#pragma once

#include <otf2/otf2.h>

#define ANCHOR_EXTENSION ".otf2"

/* Fails as bad usage if the name is taken by anything but an archive that sdetool wrote. */
OTF2_Archive *archive_begin(const char *anchor);
void archive_finish(OTF2_Archive *archive);

const char *archive_draft_folder(void);

/* For the results of libotf2, and of a call that sets errno. The user's interrupt takes effect in
 * these too. */
void archive_check(OTF2_ErrorCode code);
__attribute__((returns_nonnull)) void *archive_check_handle(void *handle);
void archive_check_system(bool has_succeeded);
