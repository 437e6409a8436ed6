/* course KIND: steps that slow down, memory that grows, files that are written badly, or an end before its time. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "scenario.h"

static char* volatile kept;
static const char* kind;
static int is(const char* name) { return strcmp(kind, name) == 0; }

APART void advance(void) { nap(10); }
APART void search_history(int step) { usleep(step / 5 * 1000); }
APART void post_process(void) { nap(30); }

APART void use_scratch(void) {
  kept = memset(malloc(6 << 20), 1, 6 << 20);
  free(kept);
}
APART void keep_snapshot(void) { kept = memset(malloc(1 << 20), 1, 1 << 20); }

APART void write_cell(int file) { EXPECT(pwrite(file, "01234567", 8, 0) == 8); }

APART void write_frame(int step) {
  char name[40];
  snprintf(name, sizeof name, "frame-%d-%d.txt", rank, step);
  const int file = open(name, O_WRONLY | O_CREAT, 0644);
  EXPECT(write(file, "0", 1) == 1 && close(file) == 0 && unlink(name) == 0);
}

APART void write_field(MPI_File file) {
  static char field[4 << 20];
  MPI_File_write_at(file, rank * sizeof field, field, sizeof field, MPI_CHAR, MPI_STATUS_IGNORE);
}

APART void overrun(void) {
  nap(300);
  raise(SIGSEGV);
}

static void make_step(int step) {
  int value = 0;
  if (is("phases") && step >= 200) {
    post_process();
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    return;
  }
  advance();
  if (is("slows") && rank == 1) search_history(step);
  if (is("leaks") || is("scratch")) use_scratch();
  if (is("leaks")) keep_snapshot();
  if (is("crashes") && rank == 1 && step == 20) overrun();
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
}

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  kind = argv[1];
  const long steps = strtol(argv[2], NULL, 10);
  begin();
  const int cells = is("tiny_writes") ? open(rank == 0 ? "cells.0" : "cells.1", O_WRONLY | O_CREAT, 0644) : -1;
  MPI_File fields = MPI_FILE_NULL;
  if (is("mpi_io")) MPI_File_open(WORLD, "fields", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &fields);
  const int writes = cells >= 0 || is("tiny_files") || is("mpi_io");
  const double end = MPI_Wtime() + (double)steps / 100;
  for (int step = 0; writes && MPI_Wtime() < end; step++) {
    if (cells >= 0) write_cell(cells);
    if (is("tiny_files")) write_frame(step);
    if (is("mpi_io")) write_field(fields);
  }
  for (int step = 0; !writes && step < steps; step++) make_step(step);
  if (is("mpi_io")) MPI_File_close(&fields);
  return MPI_Finalize();
}
