/* Where CPython keeps a frame's parts. Its internal headers are C only, and change with every version. */
#pragma once
#include <stddef.h>

struct FrameLayout {
  size_t bytes; /* 0 on a version that the sampler does not know */
  size_t code;
  size_t previous;
  size_t instruction;
  size_t owner;
  int owned_by_c; /* such a frame runs no Python code */
};

#ifdef __cplusplus
extern "C" {
#endif
extern const struct FrameLayout waitline_frame_layout;
#ifdef __cplusplus
}
#endif
