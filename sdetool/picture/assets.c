#include "picture/assets.h"

const char flame_css[] = {
#include "flame.css.inc"
    0};

const char flame_js[] = {
#include "flame.js.inc"
    0};

const char page_css[] = {
#include "page.css.inc"
    0};

const char page_js[] = {
#include "page.js.inc"
    0};
