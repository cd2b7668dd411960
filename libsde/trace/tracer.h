/* Following region entries for sdetool, which asks for paths and perhaps for slices. */
#pragma once

/* Call it before creating a region, and after the arena has been configured. */
void sdei_trace_start_if_wanted(void);
