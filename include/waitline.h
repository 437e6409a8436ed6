/* Marks regions of a C or C++ program, so that Waitline can blame them by name:

     waitline_begin("assemble");
     ...
     waitline_end();

   There is no library to link. Without Waitline, a call costs one test of a null pointer. Regions nest, and count on
   the thread that initialised MPI. The name is copied. */
#ifndef WAITLINE_H
#define WAITLINE_H

#ifdef __cplusplus
extern "C" {
#endif

/* The preloaded probe defines it. A null name ends a region. */
void waitline_mark_region(const char* name) __attribute__((weak));

static inline void waitline_mark(const char* name) {
#if defined(__x86_64__) && !defined(__PIC__)
  /* In code that is not position-independent, the linker would settle the weak symbol as absent for good. */
  void (*mark)(const char*);
  __asm__(".weak waitline_mark_region\n\tmovq waitline_mark_region@GOTPCREL(%%rip), %0" : "=r"(mark));
#else
  void (*const mark)(const char*) = waitline_mark_region;
#endif
  if (mark) mark(name);
}

static inline void waitline_begin(const char* name) { waitline_mark(name ? name : ""); }
static inline void waitline_end(void) { waitline_mark(0); /* NOLINT(modernize-use-nullptr): this is C too */ }

#ifdef __cplusplus
}

/* A region that lasts to the end of its scope. */
class WaitlineRegion {
 public:
  explicit WaitlineRegion(const char* name) { waitline_begin(name); }
  WaitlineRegion(const WaitlineRegion&) = delete;
  WaitlineRegion& operator=(const WaitlineRegion&) = delete;
  ~WaitlineRegion() { waitline_end(); }
};
#endif

#endif
