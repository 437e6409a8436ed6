/* Zooms into the Mandelbrot set, and counts the points of each frame that lie in it. See docs/walk-mpi.md. */
#include <mpi.h>
#include <stdio.h>

enum { kFrames = 80, kRows = 200, kColumns = 400, kMostIterations = 400 };

static int count_row(int row, double width) {
  const double im = width / 2 * row / kRows;
  int inside = 0;
  for (int column = 0; column < kColumns; column++) {
    const double re = width * column / kColumns - width / 2 - 0.5;
    double x = 0;
    double y = 0;
    int iteration = 0;
    for (; iteration < kMostIterations && x * x + y * y < 4; iteration++) {
      const double next_x = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next_x;
    }
    inside += iteration == kMostIterations;
  }
  return inside;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  long total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int frame = 0; frame < kFrames; frame++) {
    long inside = 0;
    for (int row = rank * kRows / size; row < (rank + 1) * kRows / size; row++) {
      inside += count_row(row, 2.8 - 0.005 * frame);
    }
    MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    total += inside;
  }
  if (rank == 0) printf("%ld points lie in the set\n", total);
  return MPI_Finalize();
}
