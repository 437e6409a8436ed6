#include "collectors/mpi/job_identity.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace waitline::probe {
namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

void identify_job(ring::Identity& identity) {
  const char* slurm_job = variable("SLURM_JOB_ID");
  // Under mpirun, the ranks on its own node are in no step of Slurm's, or in another one than the rest.
  const bool by_mpirun = *variable("OMPI_COMM_WORLD_SIZE") != '\0';
  const char* step = by_mpirun ? "" : variable("SLURM_STEP_ID");
  const char* name_space = variable("PMIX_NAMESPACE");
  const char* launch = *step != '\0' ? step : name_space;
  if (*launch == '\0') launch = variable("OMPI_MCA_ess_base_jobid");

  auto& id = identity.job_id;
  if (*launch == '\0') {
    std::snprintf(id.data(), id.size(), "%d", identity.ranks == 1 ? getpid() : getppid());
  } else {
    std::snprintf(id.data(), id.size(), "%s%s%s", slurm_job, *slurm_job != '\0' ? "." : "", launch);
  }
  // Open MPI's namespaces repeat, but it also gives each job a random key.
  std::uint64_t key = combine(combine(identity.ranks, id.data()), name_space);
  key = combine(combine(key, variable("OMPI_MCA_orte_precondition_transports")), variable("SLURM_RESTART_COUNT"));
  identity.job = JobKey{key};
  std::snprintf(identity.program.data(), identity.program.size(), "%s", program_invocation_short_name);
}

}  // namespace waitline::probe
