#include "tests/support/timeline.hpp"

#include <algorithm>

namespace waitline::test {

Event& RankTimeline::operator()(EventKind kind) {
  const Call& call = calls.back();
  return events.emplace_back(Event{JobTime{call.span.enter}, JobTime{call.span.exit}, call.site, kind, call.role});
}

void RankTimeline::begin(Duration enter, Duration exit, Role role) {
  // Every call has a site of its own, so that a report shows each wait.
  calls.push_back({{enter, exit}, role, SiteId{std::uint64_t{rank_} << 32U | (calls.size() + 1)}});
}

void RankTimeline::end() {
  if (events.empty() || events.back().has(kLastOfCall)) (*this)(EventKind::kCall);
  events.back().flags |= kLastOfCall;
}

RankTimeline::Request RankTimeline::add(const To& to, Duration enter) {
  operations.push_back(
      {.sends = true, .envelope = {to.comm, to.tag, WorldRank{to.rank}}, .bytes = to.bytes, .started = enter});
  return operations.size() - 1;
}

RankTimeline::Request RankTimeline::add(const From& from, Duration enter) {
  operations.push_back({.envelope = {from.comm, from.tag, WorldRank{from.rank}}, .started = enter});
  return operations.size() - 1;
}

void RankTimeline::receive_now(const From& from, std::uint8_t flags) {
  const Duration enter = calls.back().span.enter;
  calls.back().completes.push_back(add(from, enter));
  operations.back().peeks = flags == kPeek;
  sequencer_.receive(*this, operations.back().envelope, 0, JobTime{enter}, flags);
  end();
}

void RankTimeline::send(To to, Duration enter, Duration exit, Role role) {
  begin(enter, exit, role);
  calls.back().completes.push_back(add(to, enter));
  sequencer_.send(*this, operations.back().envelope, to.bytes, JobTime{enter});
  end();
}

void RankTimeline::recv(From from, Duration enter, Duration exit) {
  begin(enter, exit, Role::kWaitingReceive);
  receive_now(from, 0);
}

void RankTimeline::probe(From from, Duration enter, Duration exit) {
  begin(enter, exit, Role::kWaitingReceive);
  receive_now(from, kPeek);
}

void RankTimeline::sendrecv(To to, From from, Duration enter, Duration exit) {
  begin(enter, exit, Role::kWaitingReceive);
  calls.back().completes.push_back(add(to, enter));
  sequencer_.send(*this, operations.back().envelope, to.bytes, JobTime{enter});
  receive_now(from, 0);
}

RankTimeline::Request RankTimeline::isend(To to, Duration enter) {
  begin(enter, enter, Role::kTimed);
  const Request request = add(to, enter);
  operations.back().number = static_cast<std::uint32_t>(request + 1);
  sequencer_.send(*this, operations.back().envelope, to.bytes, JobTime{enter}, operations.back().number, kNonblocking);
  end();
  return request;
}

RankTimeline::Request RankTimeline::irecv(From from, Duration enter) {
  begin(enter, enter, Role::kTimed);
  const Request request = add(from, enter);
  operations.back().number = sequencer_.post(
      {from.comm, from.any_tag ? kAnyTag : from.tag, from.any_source ? kAnyPeer : WorldRank{from.rank}});
  end();
  return request;
}

void RankTimeline::wait(const std::vector<Request>& requests, Duration enter, Duration exit, Role role) {
  begin(enter, exit, role);
  calls.back().completes = requests;
  for (const Request request : requests) {
    const Operation& operation = operations.at(request);
    if (operation.sends) {
      (*this)(EventKind::kSendDone).message.request = operation.number;
    } else {
      sequencer_.complete(*this, operation.number, operation.envelope, 0, JobTime{operation.started});
    }
  }
  end();
}

void RankTimeline::cancel(Request request, Duration enter) {
  begin(enter, enter, Role::kWaitAll);
  Operation& operation = operations.at(request);
  operation.cancelled = true;
  if (operation.sends) {
    sequencer_.cancel_send(*this, operation.envelope, operation.number);
  } else {
    sequencer_.withdraw(*this, operation.number);
  }
  end();
}

void RankTimeline::region(const std::string& name, Duration time) {
  events.push_back(
      {JobTime{time}, JobTime{time}, region_site(name).id, EventKind::kRegion, Role::kTimed, kLastOfCall | kEnters});
}

void RankTimeline::collective(Role role, Duration enter, Duration exit, Group group) {
  begin(enter, exit, role);
  const bool all = group.members.empty();
  const auto member =
      all ? rank_ : static_cast<std::uint32_t>(std::ranges::find(group.members, rank_) - group.members.begin());
  Event& event = (*this)(EventKind::kCollective);
  event.flags = group.moves;
  event.collective = {{},
                      group.comm,
                      collectives_[group.comm]++,
                      all ? ranks_ : static_cast<std::uint32_t>(group.members.size()),
                      CommRank{member},
                      CommRank{group.root}};
  end();
}

}  // namespace waitline::test
