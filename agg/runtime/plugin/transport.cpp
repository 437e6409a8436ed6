#include "agg/runtime/plugin/transport.hpp"

#include <mpi.h>

#include <climits>
#include <stdexcept>
#include <thread>

#include "core/time.hpp"

namespace waitline {
namespace {

/// Blocking MPI calls spin, so a team polls and sleeps. The longer it has waited, the longer it sleeps.
constexpr Duration kShortestNap = 250us;
constexpr Duration kLongestNap = 4ms;

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    int own = 0;
    int all = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &all);
    rank = static_cast<std::uint32_t>(own);
    size = static_cast<std::uint32_t>(all);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    // After a failure the others would never join in. Leaving without them makes the launcher end them.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  std::vector<std::string> exchange(const std::vector<std::string>& sent) override {
    // A member is at most one round ahead of another.
    round_ = (round_ + 1) % 2;
    std::vector<std::string> received(size);
    std::vector<MPI_Request> requests;
    requests.reserve(2 * sent.size());
    for (std::size_t to = 0; to < sent.size(); ++to) {
      if (to == rank) continue;
      if (sent[to].size() > INT_MAX)
        throw std::runtime_error("a message between aggregators exceeds 2 GiB; use more of them");
      MPI_Isend(sent[to].data(), static_cast<int>(sent[to].size()), MPI_BYTE, static_cast<int>(to), round_,
                MPI_COMM_WORLD, &requests.emplace_back());
    }
    for (Duration nap = kShortestNap; !progress(received, requests); nap = std::min(nap * 3 / 2, kLongestNap))
      std::this_thread::sleep_for(nap);
    return received;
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
      int length = 0;
      MPI_Get_count(&status, MPI_BYTE, &length);
      std::string& bytes = received[static_cast<std::size_t>(status.MPI_SOURCE)];
      bytes.resize(static_cast<std::size_t>(length));
      MPI_Imrecv(bytes.data(), length, MPI_BYTE, &message, &requests.emplace_back());
    }
    int done = 0;
    if (requests.size() == all) MPI_Testall(static_cast<int>(all), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  int round_ = 0;
};

}  // namespace

Transport* waitline_open_transport() { return new MpiTransport; }

}  // namespace waitline
