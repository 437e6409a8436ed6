#include "collectors/node/aligner.hpp"

#include <algorithm>
#include <utility>

namespace waitline {
namespace {

constexpr std::size_t kMaxChannels = 1U << 14U;
constexpr std::size_t kMaxSeen = 1U << 13U;
constexpr std::ptrdiff_t kWitnesses = 3;
/// A channel of one message counts 1 towards this, or 5 if its receive blocked until its send.
constexpr int kEvidenceOfFreshTags = 15;
constexpr std::size_t kMaxFreshSends = 1U << 17U;
constexpr Duration kChannelIsOver = 2s;

}  // namespace

bool Aligner::Sighted::blocked_until(JobTime send) const {
  // It had lasted longer than its transfer can. If it may have waited for something else too, it returned soon after.
  const Duration before = send - enter;
  return send <= exit && before > 20us + 10ns * std::min<std::uint64_t>(bytes, 1ULL << 40U) &&
         (alone || exit - send < std::max<Duration>(100us, before / 4));
}

std::optional<std::int64_t> Aligner::Side::take(const Event& event, bool is_evidence, bool alone) {
  const std::int64_t index = event.has(kPeek) ? count : count++;
  if (first) return index >= *first ? std::optional(index - *first) : std::nullopt;
  if (seen.size() == kMaxSeen) seen.erase(seen.begin(), seen.begin() + kMaxSeen / 2);
  if (is_evidence)
    seen.push_back({event.enter, event.exit, index, event.has_message() ? event.message.bytes : 0, alone});
  return std::nullopt;
}

/// Before any event of the turn is passed, since a receiver's run may come before its sender's.
void Aligner::open_fresh_channels(const Run& run) {
  for (const Event& event : run.events) {
    if (event.kind != EventKind::kSend) continue;
    const auto pair = pairs_.find({run.rank, event.message.envelope.peer});
    if (pair == pairs_.end() || !pair->second.has_fresh_tags || fresh_sends_ == kMaxFreshSends) continue;
    const std::uint64_t key = event.message.envelope.channel();
    if (pair->second.channels.contains(key)) continue;
    FreshChannel& channel = pair->second.fresh[key];
    ++channel.sends_to_pass;
    channel.unreceived.push_back(event.enter);
    ++fresh_sends_;
  }
}

bool Aligner::pass_fresh(Pair& pair, const Event& event) {
  const auto found = pair.fresh.find(event.message.envelope.channel());
  if (found == pair.fresh.end()) return false;
  auto& [sends_to_pass, unreceived] = found->second;
  if (event.kind == EventKind::kSend) {
    if (sends_to_pass == 0) return false;
    --sends_to_pass;
  } else if (unreceived.empty() || event.exit < unreceived.front()) {
    return false;  // it took an older message
  } else if (!event.has(kPeek)) {
    unreceived.pop_front();
    --fresh_sends_;
  }
  if (sends_to_pass == 0 && unreceived.empty()) pair.fresh.erase(found);
  return true;
}

bool Aligner::pass_message(WorldRank rank, Event& event, bool alone) {
  MessagePart<JobTime>& message = event.message;
  const bool sends = event.kind == EventKind::kSend;
  Pair& pair = pairs_[sends ? std::pair(rank, message.envelope.peer) : std::pair(message.envelope.peer, rank)];
  const std::uint64_t key = message.envelope.channel();
  if (!pass_fresh(pair, event)) {
    if (!pair.channels.contains(key) && channels_ == kMaxChannels) return false;
    const auto [channel, is_new] = pair.channels.try_emplace(key);
    channels_ += is_new ? 1 : 0;
    Side& side = sends ? channel->second.sends : channel->second.receives;
    if (!side.take(event, event.kind != EventKind::kRelease && !event.has(kPeek), alone)) return false;
  }

  std::uint64_t& sum = sends ? pair.sent : pair.received;
  message.sum = sum;
  if (!event.has(kPeek)) sum += sum_step(key);
  return true;
}

bool Aligner::pass_collective(WorldRank rank, Event& event) {
  CollectivePart& part = event.collective;
  if (part.comm == kFinalizeComm) return true;
  if (!groups_.contains(part.comm) && groups_.size() == kMaxChannels) return false;
  Group& group = groups_[part.comm];
  group.size = part.size;
  const bool joins_all = event.role == Role::kBarrier ||
                         (event.role == Role::kAllToAll && event.has(kSendsBytes) && event.has(kReceivesBytes));
  const std::optional<std::int64_t> place = group.members[rank].take(event, joins_all, true);
  part.comm = combine(part.comm, group.epoch);
  part.sequence = static_cast<std::uint32_t>(place.value_or(0));
  return place.has_value();
}

void Aligner::start_over(WorldRank rank) {
  for (auto& [ends, pair] : pairs_) {
    if (ends.first != rank && ends.second != rank) continue;
    channels_ -= pair.channels.size();
    for (const auto& [key, channel] : pair.fresh) fresh_sends_ -= channel.unreceived.size();
    // Both sums jump past all earlier ones, so that the analysis gives up what is pending, and resumes there.
    const std::uint64_t sum =
        std::max(static_cast<std::uint32_t>(pair.sent), static_cast<std::uint32_t>(pair.received)) + 1U;
    pair = {.sent = sum, .received = sum};
  }
  for (auto& [comm, group] : groups_) {
    if (group.members.contains(rank)) group = {group.size, group.epoch + 1};
  }
}

void Aligner::settle(Channel& channel) const {
  const std::vector<Sighted>& sends = channel.sends.seen;
  if (channel.sends.first || sends.empty()) return;
  std::int64_t bound = INT64_MAX;
  std::vector<std::int64_t> witnessed;
  for (const Sighted& receive : channel.receives.seen) {
    if (receive.exit > known_until_) break;
    const auto later = std::ranges::upper_bound(sends, receive.exit, {}, &Sighted::enter);
    if (later == sends.begin()) continue;
    const Sighted& send = *std::prev(later);
    bound = std::min(bound, send.index - receive.index);
    const auto first_within = std::ranges::upper_bound(sends, receive.enter, {}, &Sighted::enter);
    if (first_within != sends.end() && receive.blocked_until(first_within->enter))
      witnessed.push_back(first_within->index - receive.index);
  }
  if (std::ranges::count(witnessed, bound) < kWitnesses) return;
  const std::int64_t first = std::max(channel.sends.count, channel.receives.count + bound);
  channel = {{channel.sends.count, first}, {channel.receives.count, first - bound}};
}

void Aligner::settle(Pair& pair) {
  const auto has_one_message = [](const Channel& channel) {
    return channel.sends.count == 1 && channel.receives.count == 1 && channel.sends.seen.size() == 1 &&
           channel.receives.seen.size() == 1 && channel.sends.seen[0].enter <= channel.receives.seen[0].exit;
  };
  int evidence = 0;
  for (auto& [key, channel] : pair.channels) {
    settle(channel);
    if (has_one_message(channel))
      evidence += channel.receives.seen[0].blocked_until(channel.sends.seen[0].enter) ? 5 : 1;
  }
  pair.has_fresh_tags = pair.has_fresh_tags || evidence >= kEvidenceOfFreshTags;
  if (!pair.has_fresh_tags || channels_ < kMaxChannels / 2) return;
  channels_ -= std::erase_if(pair.channels, [&](const auto& entry) {
    return has_one_message(entry.second) && entry.second.receives.seen[0].exit + kChannelIsOver < known_until_;
  });
}

void Aligner::settle(Group& group) {
  if (group.members.size() != group.size || group.members.empty() || group.members.begin()->second.first) return;
  const auto& [reference_rank, reference] = *group.members.begin();
  std::map<WorldRank, std::int64_t> offsets{{reference_rank, 0}};
  std::int64_t first = 0;
  for (const auto& [rank, member] : group.members) {
    for (auto own = reference.seen.begin(); own != reference.seen.end() && !offsets.contains(rank); ++own) {
      // The same operation overlaps on all members. If only one of this member's does, it is that one.
      const auto other = std::ranges::lower_bound(member.seen, own->enter, {}, &Sighted::exit);
      if (other == member.seen.begin() || member.seen.end() - other < 2) continue;
      if (other->enter <= own->exit && std::next(other)->enter > own->exit) offsets[rank] = other->index - own->index;
    }
    if (!offsets.contains(rank)) return;
    first = std::max(first, member.count - offsets[rank]);
  }
  for (auto& [rank, member] : group.members) member = {member.count, first + offsets[rank]};
}

void Aligner::align(std::span<Run> runs) {
  JobTime drained_until = JobTime::max();
  for (const Run& run : runs) open_fresh_channels(run);
  for (Run& run : runs) {
    bool begins_call = false;
    for (Event& event : run.events) {
      const bool alone = std::exchange(begins_call, event.has(kLastOfCall)) && event.has(kLastOfCall);
      if (event.kind == EventKind::kGap || event.kind == EventKind::kSendCancelled) start_over(run.rank);
      const bool is_half =
          event.kind == EventKind::kSend || event.kind == EventKind::kReceive || event.kind == EventKind::kRelease;
      const bool unpaired = is_half ? !pass_message(run.rank, event, alone)
                                    : event.kind == EventKind::kCollective && !pass_collective(run.rank, event);
      left_out_ += unpaired ? 1 : 0;
      if (unpaired || event.kind == EventKind::kReceiveHeld || event.kind == EventKind::kSendCancelled)
        event.kind = EventKind::kCall;
    }
    drained_until = std::min(drained_until, run.status->observed - run.status->lag);
  }
  // It lags by a turn, since a send has its record only once it has returned.
  for (auto& [ends, pair] : pairs_) settle(pair);
  for (auto& [comm, group] : groups_) settle(group);
  known_until_ = drained_until;
}

}  // namespace waitline
