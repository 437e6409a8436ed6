#include "exporters/otf2/rank_writer.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr std::size_t kMostOpenCollectives = 1U << 16U;

std::uint64_t stamp_of(JobTime time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); }

}  // namespace

RankWriter::RankWriter(JobArchive& archive, WorldRank rank) : archive_(archive), writer_(archive.writer), rank_(rank) {}

RankWriter::Thread& RankWriter::thread_at(std::uint8_t index, JobTime time) {
  Thread& thread = threads_[index];
  if (thread.out != nullptr) return thread;
  thread = {archive_.writer.open_location(JobArchive::location_of(rank_, index)), stamp_of(time)};
  archive_.cover(thread.now, thread.now);
  if (index == 0)
    writer_.check(OTF2_EvtWriter_ProgramBegin(thread.out, nullptr, thread.now, archive_.program_name(), 0, nullptr));
  return thread;
}

/// Functions are known only at calls, so the time between two calls goes to the function that made both.
void RankWriter::move_to(Thread& thread, std::size_t kept, std::span<const OTF2_RegionRef> regions, JobTime time) {
  const auto shared = std::ranges::mismatch(std::span(thread.stack).subspan(kept), regions).in2 - regions.begin();
  for (; thread.stack.size() > kept + shared; thread.stack.pop_back())
    writer_.check(OTF2_EvtWriter_Leave(thread.out, nullptr, thread.now, thread.stack.back()));
  thread.now = std::max(thread.now, stamp_of(time));
  for (const OTF2_RegionRef region : regions.subspan(shared))
    writer_.check(OTF2_EvtWriter_Enter(thread.out, nullptr, thread.now, thread.stack.emplace_back(region)));
}

void RankWriter::add(const Event& event, bool loose) {
  if (!call_.empty() && (event.kind == EventKind::kGap || event.thread != call_.front().event.thread)) write_call();
  if (event.kind == EventKind::kGap) return forget_requests();
  if (event.kind == EventKind::kRegion) {
    Thread& thread = thread_at(event.thread, event.enter);
    const std::vector<OTF2_RegionRef>& regions = archive_.path(event.site).regions;
    thread.now = std::max(thread.now, stamp_of(event.enter));
    move_to(thread, 0, regions, event.enter);
    thread.marked = regions.size();
    return;
  }
  // A reader takes the call itself for a collective.
  if (loose && (event.role == Role::kInit || event.role == Role::kFinalize)) return;
  call_.push_back({event, loose});
  if (event.has(kLastOfCall)) write_call();
}

void RankWriter::write_call() {
  const Event& last = call_.back().event;
  Thread& thread = thread_at(last.thread, last.enter);
  const std::vector<OTF2_RegionRef>& regions = archive_.path(last.site).regions;
  move_to(thread, thread.marked, regions, last.enter);
  for (const Part& part : call_) {
    if (!part.loose) write_start(thread, part);
  }
  thread.now = std::max(thread.now, stamp_of(last.exit));
  for (const Part& part : call_) write_end(thread, part);
  if (!regions.empty()) move_to(thread, thread.stack.size() - 1, {}, last.exit);
  call_.clear();
}

bool RankWriter::is_standard_collective(const Event& event) {
  return event.kind == EventKind::kCollective && !event.has(kNonblocking) && archive_.path(event.site).operation;
}

void RankWriter::write_start(Thread& thread, const Part& part) {
  const Event& event = part.event;
  const MessagePart<JobTime>& message = event.message;
  if (is_standard_collective(event)) {
    writer_.check(OTF2_EvtWriter_MpiCollectiveBegin(thread.out, nullptr, thread.now));
  } else if (const auto& started = archive_.path(event.site).started_operation; started && event.has(kLastOfCall)) {
    if (open_collectives_.size() == kMostOpenCollectives) open_collectives_.erase(open_collectives_.begin());
    open_collectives_[event.enter] = {++requests_, *started};
    writer_.check(OTF2_EvtWriter_NonBlockingCollectiveRequest(thread.out, nullptr, thread.now, requests_));
  } else if (event.kind == EventKind::kPost) {
    open_receives_[message.request] = {++requests_, event.enter};
    writer_.check(OTF2_EvtWriter_MpiIrecvRequest(thread.out, nullptr, thread.now, requests_));
  } else if (event.kind == EventKind::kSend && event.has(kImplied)) {
    write_implied(thread, Extra::kSend, event);
  } else if (event.has_message() && event.has(kPeek) && event.kind != EventKind::kRelease) {
    // A matched probe goes on to post a receive, which must not come first.
    write_implied(thread, Extra::kReceive, event);
  } else if (event.kind == EventKind::kSend) {
    const auto [comm, peer] = archive_.comms.of_message(message.envelope);
    const std::int32_t tag = message.envelope.tag;
    writer_.check(event.has(kNonblocking)
                      ? OTF2_EvtWriter_MpiIsend(thread.out, nullptr, thread.now, peer, comm, tag, message.bytes,
                                                open_sends_[message.request] = ++requests_)
                      : OTF2_EvtWriter_MpiSend(thread.out, nullptr, thread.now, peer, comm, tag, message.bytes));
  }
}

void RankWriter::write_end(Thread& thread, const Part& part) {
  const Event& event = part.event;
  if (event.kind == EventKind::kReceive || event.kind == EventKind::kReceiveHeld) {
    if (!event.has(kPeek)) write_receive(thread, part);
  } else if (event.kind == EventKind::kCollective) {
    if (!part.loose) write_collective(thread, event);
  } else if (event.kind == EventKind::kReceiveCancelled) {
    if (const auto open = open_receives_.extract(event.message.request))
      writer_.check(OTF2_EvtWriter_MpiRequestCancelled(thread.out, nullptr, thread.now, open.mapped().id));
  } else if (event.kind == EventKind::kSendDone || event.kind == EventKind::kSendCancelled) {
    const auto write =
        event.kind == EventKind::kSendDone ? OTF2_EvtWriter_MpiIsendComplete : OTF2_EvtWriter_MpiRequestCancelled;
    if (const auto open = open_sends_.extract(event.message.request))
      writer_.check(write(thread.out, nullptr, thread.now, open.mapped()));
  }
}

void RankWriter::write_receive(Thread& thread, const Part& part) {
  const Event& event = part.event;
  const MessagePart<JobTime>& message = event.message;
  const auto open = open_receives_.extract(message.request);
  if (part.loose) {
    if (open) writer_.check(OTF2_EvtWriter_MpiRequestCancelled(thread.out, nullptr, thread.now, open.mapped().id));
    return;
  }
  if (event.has(kImplied)) return write_implied(thread, Extra::kReceive, event);
  if (message.mark != (open ? open.mapped().time : event.enter))
    write_extra(thread, Extra::kBegan, stamp_of(message.mark));
  const auto [comm, peer] = archive_.comms.of_message(message.envelope);
  const std::int32_t tag = message.envelope.tag;
  writer_.check(
      open ? OTF2_EvtWriter_MpiIrecv(thread.out, nullptr, thread.now, peer, comm, tag, message.bytes, open.mapped().id)
           : OTF2_EvtWriter_MpiRecv(thread.out, nullptr, thread.now, peer, comm, tag, message.bytes));
}

void RankWriter::write_collective(Thread& thread, const Event& event) {
  const CollectivePart& part = event.collective;
  if (is_standard_collective(event)) {
    // The parts that an earlier release has left only know whether there were any bytes.
    const auto [sent, received] = event.has(kHasDetails)
                                      ? part.detail.as<CollectiveDetail::Bytes>()
                                      : CollectiveDetail::Bytes{event.has(kSendsBytes), event.has(kReceivesBytes)};
    writer_.check(OTF2_EvtWriter_MpiCollectiveEnd(thread.out, nullptr, thread.now, *archive_.path(event.site).operation,
                                                  archive_.comms.of_collective(part.comm), raw(part.root), sent,
                                                  received));
  } else if (const auto open = event.has(kNonblocking) && event.has(kHasDetails)
                                   ? open_collectives_.extract(event.enter - part.detail.since_start())
                                   : decltype(open_collectives_)::node_type()) {
    const std::uint64_t comm = part.detail.as<CollectiveDetail::Started<Duration>>().comm;
    writer_.check(OTF2_EvtWriter_NonBlockingCollectiveComplete(thread.out, nullptr, thread.now, open.mapped().operation,
                                                               archive_.comms.of_collective(comm),
                                                               OTF2_UNDEFINED_UINT32, 0, 0, open.mapped().id));
  } else if (part.comm != kInitComm && part.comm != kFinalizeComm) {
    write_extra(thread, Extra::kChannel, part.comm);
    if (event.has(kNonblocking)) write_extra(thread, Extra::kBegan, stamp_of(event.enter - part.detail.since_start()));
    write_extra(thread, Extra::kCollective, ExtraFields{event.role, event.flags, part.size, raw(part.member)}.value());
  }
}

void RankWriter::write_implied(Thread& thread, Extra extra, const Event& event) {
  const auto& [comm, tag, peer] = event.message.envelope;
  write_extra(thread, Extra::kChannel,
              Envelope{archive_.comms.of_message(event.message.envelope).comm, tag, peer}.channel());
  write_extra(thread, extra, ExtraFields{event.role, event.flags, 0, raw(peer)}.value());
}

void RankWriter::write_extra(Thread& thread, Extra extra, std::uint64_t value) {
  writer_.check(OTF2_EvtWriter_ParameterUnsignedInt(thread.out, nullptr, thread.now, raw(extra), value));
}

/// A receive that stayed open would hold up all later ones in a reader.
void RankWriter::forget_requests() {
  open_sends_.clear();
  for (const auto& [request, posted] : std::exchange(open_receives_, {})) {
    const Thread& thread = threads_.begin()->second;
    writer_.check(OTF2_EvtWriter_MpiRequestCancelled(thread.out, nullptr, thread.now, posted.id));
  }
}

void RankWriter::finish() {
  if (!call_.empty()) write_call();
  forget_requests();
  if (!threads_.contains(0)) archive_.close_location(JobArchive::location_of(rank_, 0));
  for (auto& [index, thread] : threads_) {
    move_to(thread, 0, {}, {});
    if (index == 0) writer_.check(OTF2_EvtWriter_ProgramEnd(thread.out, nullptr, thread.now, OTF2_UNDEFINED_INT64));
    archive_.cover(thread.now, thread.now);
    archive_.close_location(JobArchive::location_of(rank_, index));
  }
}

}  // namespace waitline
