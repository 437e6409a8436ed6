#include "exporters/text/placement_text.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace waitline {
namespace {

bool has_teams(const Placement& placement) { return placement.threads > placement.ranks; }

struct LibraryWords {
  std::string_view name;
  std::string_view variable;
};

LibraryWords words_for(ThreadLibrary library) {
  switch (library) {
    case ThreadLibrary::kOpenBlas:
      return {"OpenBLAS", "OPENBLAS_NUM_THREADS"};
    case ThreadLibrary::kMkl:
      return {"MKL", "MKL_NUM_THREADS"};
    case ThreadLibrary::kBlis:
      return {"BLIS", "BLIS_NUM_THREADS"};
    default:
      return {"OpenMP", "OMP_NUM_THREADS"};
  }
}

std::string binding_option(Launcher launcher, std::uint32_t threads) {
  switch (launcher) {
    case Launcher::kOpenMpi:
      return fmt::format("give mpirun --map-by slot:PE={} --bind-to core, or --bind-to none", threads);
    case Launcher::kMpich:
      return fmt::format("give mpiexec -bind-to core:{}, or -bind-to none", threads);
    case Launcher::kIntel:
      return fmt::format("set I_MPI_PIN_DOMAIN={}, or I_MPI_PIN=0", threads);
    case Launcher::kSlurm:
      return fmt::format("give srun --cpus-per-task={} --cpu-bind=cores", threads);
    default:
      return "see which CPUs taskset, numactl or the batch system allows";
  }
}

}  // namespace

std::string placement_cause(const Placement& placement, bool past) {
  std::string crowd = counted(placement.threads, has_teams(placement) ? "thread" : "rank");
  if (placement.library != ThreadLibrary::kNone)
    crowd += fmt::format(" of the job's, some of them {}'s,", words_for(placement.library).name);
  if (placement.free_cpus == 0)
    return fmt::format("{} {} {}", crowd, past ? "shared" : "share", counted(placement.cpus, "CPU"));
  return fmt::format("{} {} bound to {}, while the node {} {} more", crowd, past ? "were" : "are",
                     counted(placement.cpus, "CPU"), past ? "had" : "has", placement.free_cpus);
}

std::string placement_advice(const Placement& placement) {
  const std::uint32_t ranks = std::max(placement.ranks, 1U);
  if (placement.free_cpus > 0) {
    return fmt::format("Change the binding, so that each has a core of its own: {}.{}",
                       binding_option(placement.launcher, (placement.threads + ranks - 1) / ranks),
                       has_teams(placement) ? " OMP_PLACES and OMP_PROC_BIND can narrow it too." : "");
  }
  const std::string remedy =
      has_teams(placement) && (placement.cpus >= ranks || placement.library != ThreadLibrary::kNone)
          ? fmt::format("set {}={}", words_for(placement.library).variable, std::max(placement.cpus / ranks, 1U))
          : "start at most " + counted(placement.cpus, "rank") + " on them";
  return "They outnumber the CPUs that the job may use. So that each has a core of its own, " + remedy +
         ", or ask for more cores.";
}

}  // namespace waitline
