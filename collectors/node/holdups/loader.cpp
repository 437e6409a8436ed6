#include "collectors/node/holdups/loader.hpp"

#include "core/python_files.hpp"

namespace waitline {
namespace {

/// Workers hand over their batches all at once, so the means need several rounds of them.
constexpr Duration kLoaderMemory = 10s;
/// More workers than this are seldom of use, and each takes memory.
constexpr double kMostWorkersAdvised = 64;

}  // namespace

void Loader::judge(const Moment& moment, Books& books) {
  const ThreadSight& main = moment.main;
  const Sights workers = sights_where(
      moment.threads, [](const ThreadSight& one) { return one.meaning.team == StackMeaning::Team::kLoaders; });
  const std::size_t frames = main.meaning.loader_frames;
  const bool is_in_loader = frames > 0 && frames < main.python.size();
  const bool has_workers = is_in_loader && (main.awaits(StackMeaning::Wait::kWorkers) || main.meaning.starts_workers ||
                                            std::ranges::any_of(main.python, [](const CodePlace& frame) {
                                              return frame.function.starts_with("_MultiProcessingDataLoaderIter.") ||
                                                     frame.function == "_get_data";
                                            }));
  const bool waits = is_in_loader && (!has_workers || main.sleeps() || main.meaning.starts_workers);
  const Sights loading =
      sights_where(workers, [](const ThreadSight& one) { return !one.meaning.lacks_task || one.runs(); });

  const double fading = moment.time > last_seen_ + kLoaderMemory ? 0 : moment.fading(kLoaderMemory);
  const double length = seconds(moment.length);
  time_ = fading * time_ + length;
  waiting_ = fading * waiting_ + (waits ? length : 0);
  loading_ = fading * loading_ + length * (waits && !has_workers ? 1 : static_cast<double>(loading.size()));
  cpu_ = fading * cpu_ + length * moment.wanted_cores();
  Books now;
  if (waits) {
    last_seen_ = moment.time;
    // With enough workers, the loop would take as long as its own code, or as all the computing on all cores.
    const double shortest = std::max(time_ - waiting_, cpu_ / moment.cores);
    const double if_spread = std::clamp((time_ - shortest) / waiting_, 0.0, 1.0);
    const auto enough = static_cast<std::uint32_t>(
        std::ceil(std::min(loading_ / std::max(shortest, length), kMostWorkersAdvised) - 0.1));
    const auto present = static_cast<std::uint32_t>(has_workers ? workers.size() : 0);
    const bool starts = has_workers && (loading.empty() || main.meaning.starts_workers);
    const bool lacks_cores = cpu_ / moment.cores > time_ - waiting_ && (enough <= present || if_spread < kLeastShare);
    const auto outside = std::span(main.python).subspan(frames);
    const auto loop = std::ranges::find_if(outside, is_users_python, &CodePlace::file);
    const Holdup holdup{
        .kind = LossKind::kStarvedLoop,
        .site = moment.informant.site_of({loop != outside.end() ? loop : outside.begin(), outside.end()}, "DataLoader"),
        .circumstances = {starts        ? Hint::kStartsWorkers
                          : lacks_cores ? Hint::kLacksCores
                          : has_workers ? Hint::kNone
                                        : Hint::kNoWorkers,
                          present, starts || lacks_cores ? 0 : std::max(enough, present + 1)}};
    const Shares shares{1, starts ? 1 : if_spread, 1};
    if (has_workers && !starts) {
      now.add(holdup, shares, loading, moment);
    } else {
      // Without the loop's own line, a library's code takes the blame where the user has none in the loader.
      now.add(holdup, shares, moment.informant.site_of(std::span(main.python).first(frames), ""), moment.length);
    }
  }
  gate_.pass(std::move(now), moment, books);
}

}  // namespace waitline
