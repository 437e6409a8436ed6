#include "collectors/node/tree/roster.hpp"

namespace waitline {
namespace {

/// A build has thousands of shorter ones, and only their sum matters.
constexpr Duration kWorthOwnRow = 500ms;
/// Beyond these, new names are summed as one.
constexpr std::size_t kMostNames = 256;
/// A single look can fail.
constexpr Duration kGoneAfter = 300ms;

}  // namespace

void Roster::add_brief(Sums& sums, const Living& one) {
  const MemberKind kind = one.member.kind;
  std::pair key(kind, kind == MemberKind::kThread ? one.member.name : one.program);
  if (sums.size() >= kMostNames && !sums.contains(key)) key.second = "(others)";
  Member& sum = sums.try_emplace(key, Member{kind, key.second}).first->second;
  sum.alive += one.member.alive;
  sum.running += one.member.running;
}

void Roster::add(const Round& round) {
  for (const ThreadSight* thread : round.threads) {
    const SampledProcess& process = *thread->of;
    const auto [entry, is_new] = living_.try_emplace({thread->id, process.begun});
    Member& member = entry->second.member;
    if (is_new) {
      member = {process.is_fork ? MemberKind::kWorker : MemberKind::kCommand, process.command,
                static_cast<std::uint32_t>(thread->id)};
      entry->second.program = process.program;
    }
    if (thread->is_worker()) member.kind = MemberKind::kWorker;
    if (thread->id != thread->process)
      std::tie(member.kind, member.name) = std::pair(MemberKind::kThread, thread->name);
    member.alive += round.length;
    member.running += round.running_time(*thread);
    entry->second.seen = round.time;
  }
  std::erase_if(living_, [&](const auto& entry) {
    const Living& one = entry.second;
    if (round.time < one.seen + kGoneAfter) return false;
    const bool has_own_row = one.member.alive >= kWorthOwnRow && ended_.size() < kMaxMembers / 2;
    has_own_row ? ended_.push_back(one.member) : add_brief(brief_, one);
    return true;
  });
}

std::vector<Member> Roster::members() const {
  std::vector<Member> all = ended_;
  Sums sums = brief_;
  for (const auto& [key, one] : living_)
    one.member.alive >= kWorthOwnRow ? all.push_back(one.member) : add_brief(sums, one);
  for (const auto& [key, sum] : sums) all.push_back(sum);
  std::erase_if(all, [](const Member& one) { return one.weight() == 0ns; });
  keep_weightiest(all);
  return all;
}

}  // namespace waitline
