/* Loads, calls and unloads plug-ins as its arguments say, and prints what they return. With -DWITH_MPI it makes an MPI
   call from a new place after each step, which is when a watching probe looks for new libraries. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef WITH_MPI
#include <mpi.h>

__attribute__((noinline)) static void call_mpi_at_depth(int depth) {  // NOLINT(misc-no-recursion)
  if (depth > 0) call_mpi_at_depth(depth - 1);
  if (depth == 0) MPI_Barrier(MPI_COMM_WORLD);
  __asm__ volatile("");
}
#endif

enum { kMostPlugins = 16 };
static void* plugins[kMostPlugins];
static const char* files[kMostPlugins];
static int count;

static void load(const char* file, int flags) {
  files[count] = file;
  plugins[count] = dlopen(file, flags);
  if (plugins[count++] == NULL) exit(printf("%s\n", dlerror()) != 0);
}

static void unload_last(void) {
  dlclose(plugins[--count]);
  printf("%s\n", dlopen(files[count], RTLD_LAZY | RTLD_NOLOAD) == NULL ? "gone" : "stays");
}

/* So that the next library lies elsewhere. */
static void fill_holes(void) {
  for (int hole = 0; hole < 200; hole++) (void)!mmap(NULL, 1 << 15, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void take_step(const char* verb, const char* object) {
  if (strcmp(verb, "load") == 0) load(object, RTLD_NOW);
  if (strcmp(verb, "lazy") == 0) load(object, RTLD_LAZY);
  if (strcmp(verb, "global") == 0) load(object, RTLD_NOW | RTLD_GLOBAL);
  if (strcmp(verb, "unload") == 0) unload_last();
  if (strcmp(verb, "shift") == 0) fill_holes();
  if (strcmp(verb, "install") == 0) rename(object, "plugin.so");
  /* A step such as "0:sum" calls that function of the first plug-in. */
  if (*verb >= '0' && *verb <= '9') printf("%d\n", ((int (*)(void))dlsym(plugins[*verb - '0'], object))());
}

int main(int argc, char** argv) {
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
#endif
  for (int step = 1; step < argc; step++) {
    const char* verb = strsep(&argv[step], ":");
    take_step(verb, argv[step]);
#ifdef WITH_MPI
    call_mpi_at_depth(step);
#endif
  }
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
