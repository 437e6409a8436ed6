#include "tests/support/reference.hpp"

#include <algorithm>
#include <tuple>

namespace waitline::test {
namespace {

using Partners = std::map<const Operation*, const Operation*>;

void book(Reference& result, SiteId site, Metric metric, Duration time) {
  if (time <= 0ns) return;
  result.waits[{site, metric}] += time;
  result.possible_waits.emplace(std::pair(site, metric), time);
}

Partners pair_up(const Timeline& job, Traffic& traffic) {
  std::map<std::tuple<WorldRank, WorldRank, std::uint64_t>, std::deque<const Operation*>> channels;
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
    for (const Operation& send : job.rank(rank).operations) {
      if (send.sends && !send.cancelled)
        channels[{WorldRank{rank}, send.envelope.peer, send.envelope.channel()}].push_back(&send);
    }
  }
  Partners partners;
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
    for (const Operation& receive : job.rank(rank).operations) {
      if (receive.sends || receive.cancelled) continue;
      auto& sends = channels[{receive.envelope.peer, WorldRank{rank}, receive.envelope.channel()}];
      partners[&receive] = sends.at(0);
      if (receive.peeks) continue;
      partners[sends.front()] = &receive;
      traffic += {1, sends.front()->bytes};
      sends.pop_front();
    }
  }
  return partners;
}

void book_messages(const RankTimeline& rank, const Partners& partners, Reference& result) {
  struct Kept {
    SiteId site;
    Duration wait;
    Duration sent;
  };
  std::deque<Kept> kept;
  for (const Call& call : rank.calls) {
    Kept late_sender{call.site, 0ns, 0ns};
    Duration late_receiver{};
    std::vector<Duration> receivers;
    for (const std::size_t index : call.completes) {
      const Operation& own = rank.operations[index];
      const Duration other = partners.at(&own)->started;
      if (own.sends) {
        if ((!waits_for_receiver(call.role) && call.role != Role::kWaitingReceive) || other >= call.span.exit) continue;
        receivers.push_back(other - call.span.enter);
        late_receiver = std::max(late_receiver, other - call.span.enter);

        continue;
      }
      std::erase_if(kept, [&](const Kept& earlier) {
        const bool wrong_order = !own.peeks && other < earlier.sent;
        if (wrong_order) book(result, earlier.site, Metric::kLateSenderWrongOrder, earlier.wait);
        return wrong_order;
      });
      const Duration wait = waits_for_sender(call.role) ? std::min(other, call.span.exit) - call.span.enter : 0ns;
      result.possible_waits.emplace(std::pair(call.site, Metric::kLateSender), wait);
      if (wait > late_sender.wait) late_sender = {call.site, wait, other};
    }
    book(result, call.site, Metric::kLateSender, late_sender.wait);
    const Metric for_receiver = call.role == Role::kWaitingReceive ? Metric::kWaitSendrecv
                                : late_sender.wait > 0ns           ? Metric::kWaitWaitallSend
                                                                   : Metric::kLateReceiver;
    if (late_sender.wait == 0ns || call.role != Role::kWaitAny)
      book(result, call.site, for_receiver, late_receiver - late_sender.wait);
    for (const Duration wait : receivers)
      result.possible_waits.emplace(std::pair(call.site, for_receiver), wait - late_sender.wait);
    if (late_sender.wait > 0ns) kept.push_back(late_sender);
    if (kept.size() > 100) kept.pop_front();
  }
}

using Members = std::vector<Event>;  // by rank in the communicator

template <class Predicate>
const Event* last_of(const Members& members, Predicate counts) {
  const Event* last = nullptr;
  for (const Event& member : members) {
    if (counts(member) && (last == nullptr || member.enter > last->enter)) last = &member;
  }
  return last;
}

void book_collective(const Members& members, const Event& own, Reference& result) {
  const auto sends = [](const Event& member) { return member.has(kSendsBytes); };
  const auto wait_for = [&](const Event* culprit, Metric metric) {
    if (culprit != nullptr) book(result, own.site, metric, std::min(culprit->enter, own.exit) - own.enter);
  };
  const auto complete = [&](const Event* culprit, const Members& taking_part, Metric metric) {
    const JobTime earliest = std::ranges::min(taking_part, {}, &Event::exit).exit;
    book(result, own.site, metric, own.exit - std::max(earliest, std::min(culprit->enter, own.exit)));
  };
  const Event* last = last_of(members, [](const Event&) { return true; });
  const Event* last_sender = last_of(members, sends);
  const Event& root = members.at(raw(own.collective.root));
  if (own.role == Role::kBarrier) wait_for(last, Metric::kWaitBarrier);
  if (own.role == Role::kBarrier) complete(last, members, Metric::kBarrierCompletion);
  if (own.role == Role::kInit) complete(last, members, Metric::kInitCompletion);
  if (own.role == Role::kFinalize) wait_for(last, Metric::kFinalizeWait);
  if (own.role == Role::kSetup) wait_for(last, Metric::kWaitSetup);
  if (own.role == Role::kFile) wait_for(last, Metric::kWaitFile);
  if (own.role == Role::kFence) wait_for(last, Metric::kWaitRma);
  if (own.role == Role::kIrregular && own.has(kReceivesBytes)) wait_for(last_sender, Metric::kWaitIrregular);
  if (own.role == Role::kOneToAll && sends(root) && own.has(kReceivesBytes)) wait_for(&root, Metric::kLateBroadcast);
  if (own.role == Role::kAllToOne && &own == &root && own.has(kReceivesBytes))
    wait_for(last_sender, Metric::kEarlyReduce);
  if (own.role == Role::kScan) {
    wait_for(last_of(members, [&](const Event& member) { return &member <= &own && sends(member); }),
             Metric::kEarlyScan);
  }
  if (own.role != Role::kAllToAll || last_sender == nullptr) return;
  const bool all = std::ranges::min(members, {}, &Event::exit).exit > last->enter;
  const Event* culprit = all ? last : last_sender;
  const auto takes_part = [&](const Event& member) {
    return all || &member == culprit || (member.has(kReceivesBytes) && member.enter < culprit->enter);
  };
  if (!takes_part(own)) return;
  Members taking_part;
  std::ranges::copy_if(members, std::back_inserter(taking_part), takes_part);
  wait_for(culprit, Metric::kWaitNxN);
  complete(culprit, taking_part, Metric::kNxNCompletion);
}

}  // namespace

Reference reference_analysis(const Timeline& job) {
  Reference result;
  const Partners partners = pair_up(job, result.traffic);
  std::map<std::pair<std::uint64_t, std::uint32_t>, Members> operations;
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
    book_messages(job.rank(rank), partners, result);
    for (const Event& event : job.rank(rank).events) {
      if (event.kind != EventKind::kCollective || event.collective.size < 2) continue;
      Members& members = operations[{event.collective.comm, event.collective.sequence}];
      members.resize(event.collective.size);
      members[raw(event.collective.member)] = event;
    }
  }
  for (const auto& [id, members] : operations) {
    for (const Event& member : members) book_collective(members, member, result);
  }
  return result;
}

Waits waits_of(const JobReport& report) {
  Waits waits;
  for (const auto& [site, entry] : report.sites) {
    for (const MetricInfo& metric : kMetrics) {
      if (metric.is_lost_time() && entry.totals.metrics[metric.metric] != 0ns)
        waits[{site, metric.metric}] = entry.totals.metrics[metric.metric];
    }
  }
  return waits;
}

}  // namespace waitline::test
