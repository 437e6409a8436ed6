/* Built with -DLIBRARY, an MPI that the probe does not know, whose handles are integers. Otherwise, its user. */
#include <stdio.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Send(const void* data, int count, int type, int peer, int tag, int comm);

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return argc != NULL || argv != NULL; }
int MPI_Send(const void* data, int count, int type, int peer, int tag, int comm) {
  return *(const int*)data + count + type + peer + tag + comm;
}
#else
int main(void) {
  const int value = 1;
  MPI_Init(NULL, NULL);
  printf("%d\n", MPI_Send(&value, 20, 300, 4000, 50000, 600000));
  return 0;
}
#endif
