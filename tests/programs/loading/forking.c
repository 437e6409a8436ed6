/* Forks while another thread looks up a name in a library. A child hangs if it inherits a lock of the loader's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void* look_for_ever(void* arguments) {
  char** argv = arguments;
  void* library = dlopen(argv[1], RTLD_NOW);
  while (dlsym(library, argv[2]) != NULL) __atomic_store_n(&argv[0], NULL, __ATOMIC_RELEASE);
  _exit(1);
}

int main(int argc, char** argv) {
  pthread_t thread;
  if (argc != 3 || pthread_create(&thread, NULL, look_for_ever, (void*)argv) != 0) return 1;
  while (__atomic_load_n(&argv[0], __ATOMIC_ACQUIRE) != NULL) sched_yield();
  int status = 0;
  for (int turn = 0; turn < 150 && status == 0; turn++) {
    if (fork() == 0) {
      alarm(20);
      _exit(dlopen("libm.so.6", RTLD_NOW) == NULL);
    }
    wait(&status);
  }
  printf("%d\n", status);
  return 0;
}
