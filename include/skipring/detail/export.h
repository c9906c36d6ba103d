#pragma once

/* Marks what the shared libraries export; everything else in them is hidden. */
#define SKIPRING_API __attribute__((visibility("default")))
