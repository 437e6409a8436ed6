#include "agg/runtime/mpi_team.hpp"

#include <dlfcn.h>

#include "agg/runtime/packing.hpp"
#include "agg/runtime/plugin/transport.hpp"
#include "core/limits.hpp"
#include "os/mpi_installation.hpp"

namespace waitline {
namespace {

/// Open MPI speaks PMIx to its launcher, and MPICH speaks PMI.
const char* family_of_launcher() {
  const bool speaks_pmi = std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMI_SIZE") != nullptr;
  return speaks_pmi ? "mpich" : "openmpi";
}

/// The plug-ins link none, so that they take the one that belongs to the launcher.
void load_library(std::string_view family) {
  const std::optional<MpiInstallation> mpi = MpiInstallation::find(family);
  const std::filesystem::path prefix = mpi ? mpi->launcher.parent_path().parent_path() : "/usr";
  for (const std::filesystem::path& folder : {prefix / "lib", prefix / "lib64", std::filesystem::path()}) {
    for (const char* name :
         family == "mpich" ? std::vector{"libmpi.so.12", "libmpich.so.12"} : std::vector{"libmpi.so.40"}) {
      if (dlopen((folder / name).c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr) return;
    }
  }
  throw std::runtime_error("several aggregators need this launcher's MPI: " + std::string(dlerror()));
}

std::unique_ptr<Transport> open_transport(const std::filesystem::path& plugins) {
  setenv("WAITLINE_OFF", "1", 1);  // where a site preloads the probe into everything
  const std::filesystem::path file = plugins / ("libwaitline-team-" + std::string(family_of_launcher()) + ".so");
  load_library(family_of_launcher());
  void* plugin = dlopen(file.c_str(), RTLD_NOW);
  void* entry = plugin == nullptr ? nullptr : dlsym(plugin, "waitline_open_transport");
  if (entry == nullptr)
    throw std::runtime_error("several aggregators need this launcher's MPI: " + std::string(dlerror()));
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&waitline_open_transport)>(entry)());
}

class MpiTeam final : public Team {
 public:
  explicit MpiTeam(const std::filesystem::path& plugins) : transport_(open_transport(plugins)) {
    if (transport_->size == 1)
      throw std::runtime_error("the aggregators cannot find each other; use mpirun, or srun --mpi=pmix");
    if (transport_->size > kMaxAggregators)
      throw std::runtime_error("there may be at most " + std::to_string(kMaxAggregators) + " aggregators");
  }

  [[nodiscard]] Seat seat() const override { return {AggregatorRank{transport_->rank}, transport_->size}; }

  Post exchange(Post out) override {
    std::vector<std::string> sent(out.size());
    for (std::size_t to = 0; to < sent.size(); ++to) {
      if (to != transport_->rank) sent[to] = pack(std::exchange(out[to], {}));
    }
    // After a new plan the mail holds most ranks, so each form of it is freed before the next is made.
    std::vector<std::string> received = transport_->exchange(std::exchange(sent, {}));
    for (std::size_t from = 0; from < received.size(); ++from) {
      if (from != transport_->rank) out[from] = unpack_mail(std::string(std::move(received[from])));
    }
    return out;
  }

 private:
  std::unique_ptr<Transport> transport_;
};

}  // namespace

bool is_launched_with_others() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::strtol(size, nullptr, 10) > 1;
  }
  return false;
}

std::unique_ptr<Team> join_team(const std::filesystem::path& plugins) {
  if (is_launched_with_others()) return std::make_unique<MpiTeam>(plugins);
  return std::make_unique<SoloTeam>();
}

}  // namespace waitline
