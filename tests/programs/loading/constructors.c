/* Built twice as a library. The lower one uses the loader in its constructor, and the upper one needs it ready. */
#include <dlfcn.h>

#ifdef LOWER
int lower_is_ready;
__attribute__((constructor)) static void prepare(void) {
  void* library = dlopen("libm.so.6", RTLD_LAZY);
  lower_is_ready = dlsym(library, "exp") != 0 && dlsym(library, "MPI_Init") == 0;
}
#else
#include <stdio.h>
extern int lower_is_ready;
__attribute__((constructor)) static void prepare(void) { puts(lower_is_ready ? "in order" : "too early"); }
#endif
