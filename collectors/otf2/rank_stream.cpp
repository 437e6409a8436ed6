#include "collectors/otf2/rank_stream.hpp"

namespace waitline::otf2 {
namespace {

constexpr Envelope kAnyMessage{kAnyComm, kAnyTag, kAnyPeer};

}  // namespace

/// Appends events to the call of a raw event.
struct RankStream::Emit {
  std::vector<Event>& events;
  const Event* call;

  Event& operator()(EventKind kind) const {
    return events.emplace_back().set(call->enter, call->exit, call->site, kind, call->role, call->thread);
  }
};

RankStream::RankStream(const Archive& archive, CallTree& tree, Flaws& flaws, WorldRank rank)
    : archive_(archive), flaws_(flaws), rank_(rank), calls_(archive, tree, flaws, rank) {}

std::uint64_t RankStream::records_read() const {
  std::uint64_t records = 0;
  for (const LocationReader& thread : calls_.threads()) records += thread.records_read();
  return records;
}

Run RankStream::read(std::size_t events) {
  constexpr std::size_t kSpare = 512;
  Run run{rank_, position_};
  run.events.reserve(events + kSpare);
  Emit emit{run.events, nullptr};
  while (run.events.size() < events && !run.status) {
    const std::span<const Event> raw_events = calls_.next();
    for (const Event& raw_event : raw_events) {
      emit.call = &raw_event;
      convert(raw_event, emit);
      if (!raw_event.has(kLastOfCall)) continue;
      if (!foresight_ && std::max(sequencer_.held(), requests_.size()) > kLongLived) [[unlikely]]
        use_foresight(emit);
      if (run.events.empty() || run.events.back().has(kLastOfCall)) emit(EventKind::kCall);
      run.events.back().flags |= kLastOfCall | (requests_.size() > 0 ? kRequestsOpen : 0);
      account(raw_event);
    }
    if (raw_events.empty()) {
      finish(run);
    } else {
      last_call_ = raw_events.back();
    }
  }
  position_ += run.events.size();
  return run;
}

void RankStream::convert(const Event& raw_event, Emit& emit) {
  ++raw_index_;
  const MessagePart<JobTime>& message = raw_event.message;
  if (raw_event.kind == EventKind::kCall) return;
  if (raw_event.kind == EventKind::kRegion) {
    emit(EventKind::kRegion).flags = raw_event.flags & kEnters;
  } else if (raw_event.kind == EventKind::kCollective) {
    Event& event = emit.events.emplace_back(raw_event);
    event.flags &= kSendsBytes | kReceivesBytes | kNonblocking;
    if (!event.has(kNonblocking)) event.collective.sequence = collectives_[event.collective.comm]++;
  } else if (raw_event.kind == EventKind::kSend && !raw_event.has(kNonblocking)) {
    sequencer_.send(emit, message.envelope, message.bytes, message.mark, 0, raw_event.flags & kImplied);
  } else if (raw_event.kind == EventKind::kReceive && !raw_event.has(kNonblocking)) {
    sequencer_.receive(emit, message.envelope, message.bytes, std::min(message.mark, raw_event.enter),
                       raw_event.flags & (kImplied | kPeek));
  } else if (raw_event.kind == EventKind::kSend || raw_event.kind == EventKind::kPost) {
    start(raw_event, emit);
  } else {
    complete(raw_event, emit);
  }
}

void RankStream::start(const Event& raw_event, Emit& emit) {
  const MessagePart<JobTime>& message = raw_event.message;
  const std::uint64_t key = find_request_key(requests_, raw_event, calls_.threads().size());
  if (const Request* earlier = requests_.find(key)) [[unlikely]]
    give_up(*earlier, emit);
  const bool sends = raw_event.kind == EventKind::kSend;
  std::uint32_t number = kNoSlot;
  if (sends) {
    number = ++sends_;
    sequencer_.send(emit, message.envelope, message.bytes, message.mark, number, kNonblocking);
  } else if (!foresight_ || !foresight_->contains(raw_index_)) {
    number = sequencer_.post(kAnyMessage);
  } else if (const std::optional<Envelope> pattern = foresight_->at(raw_index_)) {
    number = sequencer_.post(*pattern);
  }
  new (&requests_[key]) Request{message.envelope, number, raw_event.enter, raw_index_, sends};
}

void RankStream::complete(const Event& raw_event, Emit& emit) {
  const MessagePart<JobTime>& message = raw_event.message;
  const std::uint64_t key = find_request_key(requests_, raw_event, calls_.threads().size());
  std::optional<Request> request;
  if (const Request* open = requests_.find(key)) request = *open;
  requests_.erase(key);
  if (raw_event.kind == EventKind::kReceive && request && !request->sends) {
    return sequencer_.complete(emit, request->number, message.envelope, message.bytes,
                               message.mark != kNotGiven ? message.mark : request->posted);
  }
  if (request && raw_event.kind == EventKind::kSendCancelled) {
    return request->sends ? sequencer_.cancel_send(emit, request->envelope, request->number)
                          : sequencer_.withdraw(emit, request->number);
  }
  if (request) give_up(*request, emit);
  if (raw_event.kind == EventKind::kReceive) sequencer_.receive(emit, message.envelope, message.bytes, raw_event.enter);
}

/// Ends a send, or a receive that never says which message it took.
void RankStream::give_up(const Request& request, Emit& emit) {
  if (request.sends) {
    emit(EventKind::kSendDone).message.request = request.number;
  } else {
    ++flaws_.unfinished_receives;
    sequencer_.withdraw(emit, request.number);
  }
}

void RankStream::use_foresight(Emit& emit) {
  const Foresight& foresight = foresight_.emplace(look_ahead(archive_, rank_));
  requests_.for_each([&](std::uint64_t, Request& request) {
    const auto outcome = foresight.find(request.index);
    if (request.sends || request.number == kNoSlot || outcome == foresight.end()) return;
    if (const std::optional<Envelope>& from = outcome->second) {
      sequencer_.narrow(emit, request.number, *from);
    } else {
      sequencer_.withdraw(emit, std::exchange(request.number, kNoSlot));
    }
  });
}

void RankStream::account(const Event& event) {
  if (event.thread != 0 || status_.finalized) return;
  if (event.role == Role::kInit) [[unlikely]] {
    if (!std::exchange(initialised_, true)) status_.began = event.enter;
    status_.from = event.exit;
    status_.in_mpi = 0ns;
  } else if (event.role == Role::kFinalize) [[unlikely]] {
    status_.until = event.enter;
    status_.finalized = true;
  } else {
    status_.in_mpi += event.exit - event.enter;
  }
}

void RankStream::finish(Run& run) {
  const Event end{.enter = last_call_.exit, .exit = last_call_.exit, .site = last_call_.site};
  Emit emit{run.events, &end};
  const std::size_t before = run.events.size();
  requests_.for_each([&](std::uint64_t, const Request& request) {
    if (!request.sends) give_up(request, emit);
  });
  if (run.events.size() > before) run.events.back().flags |= kLastOfCall;

  if (!calls_.threads().empty()) {
    const CallBuilder& main = calls_.threads().front().calls();
    if (!initialised_) status_.began = status_.from = main.first_time().value_or(main.last_time());
    if (!status_.finalized) status_.until = main.last_time();
    status_.finalized = status_.finalized || main.is_switched_off();
  }
  // Without MPI_Init, a process lasts as long as any of its threads.
  for (const LocationReader& thread : calls_.threads()) {
    const std::optional<JobTime> first = thread.calls().first_time();
    if (initialised_ || !first) continue;
    const bool is_first = status_.until == status_.from;
    status_.began = status_.from = is_first ? *first : std::min(status_.from, *first);
    if (!status_.finalized) status_.until = std::max(status_.until, thread.calls().last_time());
  }
  status_.until = std::max(status_.from, status_.until);
  status_.in_mpi = std::min(status_.in_mpi, status_.span());
  status_.finalized = status_.finalized || !initialised_;  // a tool that records no Init records no Finalize
  status_.ended = true;
  run.status = status_;
}

}  // namespace waitline::otf2
