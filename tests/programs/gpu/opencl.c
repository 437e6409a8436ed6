/* A loop on a real OpenCL device: KIND SECONDS. It prints for how long it has waited for the device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

static const char* source =
    "kernel void relax(global float* value, int rounds) { while (rounds--) *value = sqrt(*value + rounds); }";
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;
static double rounds_a_second = 1e6, waited;

__attribute__((noinline)) static void prepare(double seconds) {
  for (const double end = now() + seconds; now() < end;) continue;
}

__attribute__((noinline)) static void write_log(double seconds) {
  for (const double end = now() + seconds; now() < end;) continue;
}

static void launch(double seconds) {
  const int rounds = (int)(seconds * rounds_a_second);
  const size_t one = 1;
  clSetKernelArg(kernel, 1, sizeof rounds, &rounds);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
  clFlush(queue);
}

__attribute__((noinline)) static void fetch(int copies) {
  float value = 0;
  const double began = now();
  if (copies) clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
  if (!copies) clFinish(queue);
  waited += now() - began;
}

static void start(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  float value = 1;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) exit(1);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) exit(1);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  kernel = clCreateKernel(program, "relax", NULL);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&buffer);
  for (int round = 0; round < 3; ++round) {
    const double began = now();
    launch(0.05);
    fetch(0);
    if (round > 0) rounds_a_second *= 0.05 / (now() - began);
  }
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* kind = arguments[1];
  start();
  for (const double end = now() + strtod(arguments[2], NULL); now() < end;) {
    const int starves = strcmp(kind, "starved") == 0, logs = strcmp(kind, "logs") == 0;
    if (starves || logs) prepare(0.06);
    launch(starves ? 0.02 : 0.1);
    if (strcmp(kind, "overlapped") == 0) prepare(0.06);
    if (logs) write_log(0.075);
    fetch(strcmp(kind, "copies") == 0);
  }
  printf("waited 0 %f\n", waited);
  return 0;
}
