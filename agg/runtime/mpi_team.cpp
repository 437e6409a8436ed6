#include "agg/runtime/mpi_team.hpp"

#include <mpi.h>

#include <climits>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "agg/runtime/packing.hpp"
#include "core/limits.hpp"

namespace waitline {
namespace {

/// Blocking MPI calls spin, so a team polls and sleeps. The longer it has waited, the longer it sleeps.
constexpr Duration kShortestNap = 250us;
constexpr Duration kLongestNap = 4ms;

class MpiTeam final : public Team {
 public:
  MpiTeam() {
    setenv("WAITLINE_OFF", "1", 1);  // where a site preloads the probe into everything
    int provided = 0;
    int rank = 0;
    int size = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    seat_ = {AggregatorRank{static_cast<std::uint32_t>(rank)}, static_cast<std::uint32_t>(size)};
    if (size == 1)
      throw std::runtime_error("the aggregators cannot find each other; use Open MPI's mpirun, or srun --mpi=pmix");
    if (seat_.count > kMaxAggregators)
      throw std::runtime_error("there may be at most " + std::to_string(kMaxAggregators) + " aggregators");
  }
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;

  ~MpiTeam() override {
    // After a failure the others would never join in. Leaving without them makes the launcher end them.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  [[nodiscard]] Seat seat() const override { return seat_; }

  Post exchange(Post out) override {
    // A member is at most one round ahead of another.
    round_ = (round_ + 1) % 2;
    const std::size_t own = raw(seat_.rank);
    std::vector<std::string> sent(seat_.count);
    std::vector<std::string> received(seat_.count);
    std::vector<MPI_Request> requests;
    requests.reserve(2 * sent.size());
    for (std::size_t to = 0; to < sent.size(); ++to) {
      if (to == own) continue;
      sent[to] = pack(out[to]);
      if (sent[to].size() > INT_MAX)
        throw std::runtime_error("a message between aggregators exceeds 2 GiB; use more of them");
      MPI_Isend(sent[to].data(), static_cast<int>(sent[to].size()), MPI_BYTE, static_cast<int>(to), round_,
                MPI_COMM_WORLD, &requests.emplace_back());
    }
    for (Duration nap = kShortestNap; !progress(received, requests); nap = std::min(nap * 3 / 2, kLongestNap)) {
      std::this_thread::sleep_for(nap);
    }
    for (std::size_t from = 0; from < received.size(); ++from) {
      if (from != own) out[from] = unpack_mail(received[from]);
    }
    return out;
  }

 private:
  /// Returns true when all is sent and received.
  bool progress(std::vector<std::string>& received, std::vector<MPI_Request>& requests) const {
    const std::size_t all = 2 * (received.size() - 1);
    // A probe that finds nothing makes progress, and the next one may then find something.
    for (int misses = 0; requests.size() < all && misses < 2;) {
      int found = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Improbe(MPI_ANY_SOURCE, round_, MPI_COMM_WORLD, &found, &message, &status);
      misses = found != 0 ? 0 : misses + 1;
      if (found == 0) continue;
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      std::string& bytes = received[static_cast<std::size_t>(status.MPI_SOURCE)];
      bytes.resize(static_cast<std::size_t>(size));
      MPI_Imrecv(bytes.data(), size, MPI_BYTE, &message, &requests.emplace_back());
    }
    int done = 0;
    if (requests.size() == all) MPI_Testall(static_cast<int>(all), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  Seat seat_;
  int round_ = 0;
};

bool launched_with_others() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::strtol(size, nullptr, 10) > 1;
  }
  return false;
}

}  // namespace

std::unique_ptr<Team> join_team() {
  if (launched_with_others()) return std::make_unique<MpiTeam>();
  return std::make_unique<SoloTeam>();
}

}  // namespace waitline
