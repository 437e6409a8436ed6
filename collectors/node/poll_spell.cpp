#include "collectors/node/poll_spell.hpp"

#include <algorithm>

namespace waitline {
namespace {

/// A loop that only polls, with or without naps, computes for less of its time.
constexpr double kLoopsOwnWork = 0.15;
/// Beyond that, so much computing is no chance sample, and the rank is getting somewhere.
constexpr Duration kRealWorkBesidePolls = 100ms;
/// Longer than such work takes to show.
constexpr Duration kShortestSpell = 500ms;
/// A rank that has not polled for so long has left its loop.
constexpr Duration kLongestNap = 2s;
/// A loop over the neighbours in three dimensions has fewer.
constexpr std::size_t kMostNeedsOfPolls = 64;

bool is_work(const Sample& sample) {
  return !sample.has(Sample::kStandIn) &&
         (!sample.blocked || sample.has(Sample::kInIo) || sample.has(Sample::kAwaitsGpu));
}

}  // namespace

void PollSpell::note_poll(SiteId site, JobTime entered, JobTime left, std::span<const Need> needs) {
  if (!polls_ || entered > polls_->last + kLongestNap) polls_ = Polls{.first = entered};
  polls_->site = site;
  polls_->last = std::max(polls_->last, left);
  for (Need need : needs) {
    // It is left from an earlier collective.
    need.members = 0;
    if (polls_->needs.size() >= kMostNeedsOfPolls) need = {Awaits::kUnknown};
    if (std::ranges::count(polls_->needs, need) == 0) polls_->needs.push_back(need);
  }
}

void PollSpell::follow(const Run& run) {
  // A flood has many events, and only those after its last real call matter.
  const auto polls = std::ranges::find_if_not(run.events.rbegin(), run.events.rend(), &Event::is_empty_poll).base();
  if (polls != run.events.begin()) end();
  for (const Event& poll : std::span(polls, run.events.end())) {
    if (poll.thread == 0) note_poll(poll.site, poll.enter, poll.exit);
  }
  const RankStatus& now = run.status.value();
  const RankStatus before = std::exchange(before_, now);
  if (!polls_) return;
  const Duration asleep = now.blocked - before.blocked;
  const Duration queued = now.queued - before.queued;
  // Time without a CPU says nothing of what the rank would do with one.
  const Duration telling = now.span() - before.span() - queued;
  Duration of_main{};
  Duration of_others{};
  for (const Sample& sample : run.samples)
    (sample.thread == 0 ? of_main : of_others) += is_work(sample) ? sample.time : 0ns;
  // The probe knows better than samples how little of a tight loop lies outside MPI.
  const Duration outside = now.useful() - before.useful();
  const Duration work = std::max(std::min(of_main, outside), outside - asleep - queued) + of_others;
  polls_->asleep += asleep;
  polls_->telling += telling;
  polls_->work_beyond_loop = std::max(polls_->work_beyond_loop + work - scaled(telling, kLoopsOwnWork), 0ns);
  if (polls_->work_beyond_loop > kRealWorkBesidePolls) end();
}

std::optional<Activity> PollSpell::activity() const {
  if (!polls_ || std::min(polls_->telling, polls_->last - polls_->first) < kShortestSpell ||
      before_.observed > polls_->last + kLongestNap)
    return std::nullopt;
  return Activity{
      .since = polls_->last,
      .others = OtherCallers::kCertain,
      .polls = OpenCall{.site = polls_->site, .role = Role::kWaitAny, .since = polls_->first, .needs = polls_->needs},
      .naps = 2 * polls_->asleep > polls_->telling};
}

}  // namespace waitline
