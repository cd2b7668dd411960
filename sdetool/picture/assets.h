/* The style sheets and scripts of this folder, which the build embeds. They must be ASCII. */
#pragma once

extern const char flame_css[], flame_js[], page_css[], page_js[];
