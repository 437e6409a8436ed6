/* Waits in one call of NVIDIA's real runtime. */
int cudaStreamSynchronize(void* stream);

__attribute__((noinline)) static int relax(void) {
  const int error = cudaStreamSynchronize(0);
  return error == 0;
}

int main(void) { return relax(); }
