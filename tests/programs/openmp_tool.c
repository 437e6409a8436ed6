/* A user's own OMPT tool, which says that it was started. */
#include <stdio.h>

static int initialise(void* look_up, int device, void* data) {
  (void)look_up, (void)device, (void)data;
  return puts("the tool runs") >= 0;
}

static void finalise(void* data) { (void)data; }

void* ompt_start_tool(unsigned version, const char* runtime) {
  static struct {
    int (*initialise)(void*, int, void*);
    void (*finalise)(void*);
    void* data;
  } tool = {initialise, finalise, NULL};
  (void)version, (void)runtime;
  return &tool;
}
