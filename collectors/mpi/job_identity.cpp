#include "collectors/mpi/job_identity.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "os/file_descriptor.hpp"

namespace waitline::probe {
namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// MPICH's launcher tells a rank nothing of its job. But the proxy at the other end of PMI_FD has the launcher's port
/// and the number of the process group on its command line, on every node.
bool name_hydra_job(ring::Text<64>& name, ucred& proxy, std::uint64_t& launcher) {
  socklen_t size = sizeof proxy;
  const char* number = variable("PMI_FD");
  char* end = nullptr;
  const auto link = static_cast<int>(std::strtol(number, &end, 10));
  if (end == number || getsockopt(link, SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) return false;
  ring::Text<4096> line{};
  std::snprintf(line.data(), line.size(), "/proc/%d/cmdline", proxy.pid);
  const FileDescriptor file(open(line.data(), O_RDONLY | O_CLOEXEC));
  const auto length = static_cast<std::size_t>(std::max<ssize_t>(0, read(file.get(), line.data(), line.size() - 1)));
  const auto value_of = [&](const char* option) {
    const auto* found = static_cast<const char*>(memmem(line.data(), length, option, std::strlen(option) + 1));
    return found == nullptr ? "" : found + std::strlen(option) + 1;
  };
  const char* port = std::strrchr(value_of("--control-port"), ':');
  if (port != nullptr) std::snprintf(name.data(), name.size(), "%.20s.%.20s", port + 1, value_of("--pgid"));
  launcher = combine(0, value_of("--control-port"));
  return port != nullptr;
}

/// Intel's launcher gives all its ranks one random name.
bool name_intel_job(ring::Text<64>& name) {
  const char* launch = variable("I_MPI_HYDRA_UUID");
  if (*launch != '\0') std::snprintf(name.data(), name.size(), "%.13s.%.20s", launch, variable("HYDRA_BSTRAP_PGID"));
  return *launch != '\0';
}

void describe_slurm_job(ring::Identity& identity, const char* step) {
  const auto copy = [](auto& text, const char* value) { std::snprintf(text.data(), text.size(), "%s", value); };
  copy(identity.slurm_job, variable("SLURM_JOB_ID"));
  copy(identity.slurm_step, step);
  copy(identity.job_name, variable("SLURM_JOB_NAME"));
  if (auto& task = identity.slurm_array_task; *variable("SLURM_ARRAY_JOB_ID") != '\0')
    std::snprintf(task.data(), task.size(), "%s_%s", variable("SLURM_ARRAY_JOB_ID"), variable("SLURM_ARRAY_TASK_ID"));
  // Each task of an array has a job id of its own, but a requeued job keeps its id and counts its steps anew.
  identity.slurm_restarts = static_cast<std::uint32_t>(std::strtoul(variable("SLURM_RESTART_COUNT"), nullptr, 10));
  if (const std::size_t length = std::strlen(identity.job_id.data()); identity.slurm_restarts > 0)
    std::snprintf(&identity.job_id[length], identity.job_id.size() - length, "-r%u", identity.slurm_restarts);
}

}  // namespace

void identify_job(ring::Identity& identity) {
  const char* slurm_job = variable("SLURM_JOB_ID");
  // Under mpirun, the ranks on its own node are in no step of Slurm's, or in another one than the rest.
  ring::Text<64> hydra_job{};
  ucred proxy{};
  std::uint64_t hydra_address = 0;
  identity.launcher = *variable("OMPI_COMM_WORLD_SIZE") != '\0'         ? Launcher::kOpenMpi
                      : name_hydra_job(hydra_job, proxy, hydra_address) ? Launcher::kMpich
                      : name_intel_job(hydra_job)                       ? Launcher::kIntel
                      : *variable("SLURM_STEP_ID") != '\0'              ? Launcher::kSlurm
                                                                        : Launcher::kNone;
  const char* step = identity.launcher == Launcher::kSlurm ? variable("SLURM_STEP_ID") : "";
  const char* name_space = variable("PMIX_NAMESPACE");
  const char* launch = *step != '\0' ? step : name_space;
  if (*launch == '\0') launch = variable("OMPI_MCA_ess_base_jobid");

  if (*launch == '\0') launch = hydra_job.data();
  ring::Text<16> process{};
  std::snprintf(process.data(), process.size(), "%d", identity.ranks == 1 ? getpid() : getppid());
  if (*launch == '\0') launch = process.data();
  auto& id = identity.job_id;
  std::snprintf(id.data(), id.size(), "%s%s%s", slurm_job, *slurm_job != '\0' ? "." : "", launch);
  if (*slurm_job != '\0') describe_slurm_job(identity, step);
  // Open MPI's namespaces repeat, but it also gives each job a random key.
  std::uint64_t key = combine(combine(identity.ranks + hydra_address, id.data()), name_space);
  key = combine(key, variable("OMPI_MCA_orte_precondition_transports"));
  // Ports and process ids repeat too.
  if (identity.ranks == 1) key = combine(combine(key, process.data()), static_cast<std::uint64_t>(std::time(nullptr)));
  if (std::strtoul(variable("MPI_LOCALNRANKS"), nullptr, 10) == identity.ranks)
    key = combine(key, static_cast<std::uint64_t>(proxy.pid));
  identity.job = JobKey{key};
  std::snprintf(identity.program.data(), identity.program.size(), "%s", program_invocation_short_name);
}

}  // namespace waitline::probe
