#include "collectors/otf2/call_builder.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace waitline::otf2 {
namespace {

/// How far back a cancellation looks for its send, to leave it out altogether.
constexpr std::size_t kCancelSearch = 1024;

CommRank index_of(const std::vector<WorldRank>& members, WorldRank rank) {
  if (raw(rank) < members.size() && members[raw(rank)] == rank) return CommRank{raw(rank)};
  return CommRank{static_cast<std::uint32_t>(std::ranges::find(members, rank) - members.begin())};
}

}  // namespace

CallBuilder::CallBuilder(const Archive& archive, CallTree& tree, Flaws& flaws, WorldRank rank, std::uint8_t thread)
    : archive_(archive), tree_(tree), flaws_(flaws), rank_(rank), thread_(thread), self_{rank} {}

Event& CallBuilder::append(EventKind kind) {
  const CallTree::Node& node = stack_.back().node;
  return events_.emplace_back().set({}, {}, node.site, kind, node.role, thread_);
}

Event& CallBuilder::append_collective(JobTime begin, JobTime end) {
  Event& event = append(EventKind::kCollective);
  event.enter = begin;
  event.exit = end;
  return event;
}

void CallBuilder::close_call(JobTime exit) {
  if (closed_ == events_.size()) append(EventKind::kCall);
  if (completes_collectives_) [[unlikely]]
    choose_awaited_collective();
  for (; closed_ < events_.size(); ++closed_) {
    Event& event = events_[closed_];
    exit = std::max(call_entered_, exit);
    // Until now, a collective's event has held the times of the operation itself.
    if (event.kind == EventKind::kCollective) {
      const Duration lead = event.has(kNonblocking) ? call_entered_ - event.enter : event.enter - call_entered_;
      event.collective.detail.set(CollectiveDetail::Margins{lead, exit - event.exit});
    }
    event.enter = call_entered_;
    event.exit = exit;
  }
  events_.back().flags |= kLastOfCall;
}

/// A record in no MPI region is a call of its own.
void CallBuilder::close_if_outside(JobTime time) {
  if (stack_.back().node.in_mpi) [[likely]]
    return;
  call_entered_ = last_time_ = time;
  close_call(time);
}

void CallBuilder::note_region(JobTime time, std::uint8_t flags) {
  if (thread_ != 0) return;
  if (outside_ == kNoSite) outside_ = tree_.root("(outside regions)");
  const SiteId site = stack_.size() > 1 ? stack_.back().node.site : outside_;
  events_.push_back(
      {time, time, site, EventKind::kRegion, Role::kTimed, static_cast<std::uint8_t>(flags | kLastOfCall)});
  closed_ = events_.size();
}

void CallBuilder::begin_program(std::uint32_t name) {
  const auto text = archive_.strings.find(name);
  if (first_time_ || text == archive_.strings.end() || base_name(text->second).empty()) return;
  outside_ = tree_.root(std::string(base_name(text->second)));
}

void CallBuilder::enter(JobTime time, std::uint32_t region) {
  const CallTree::Node& node = tree_.child(stack_.back().node, region);
  if (!first_time_) [[unlikely]] {
    first_time_ = time;
    if (node.in_mpi) note_region(time, 0);
  }
  last_time_ = time;
  if (stack_.back().node.in_mpi) [[unlikely]] {
    if (!node.in_mpi) {
      // A callback is part of the call that it runs in.
      stack_.push_back({stack_.back().node, JobTime::min()});
      stack_.back().node.region = region;
      return;
    }
    close_call(time);  // a call within a call splits the outer one in two
  }
  Frame& frame = stack_.emplace_back();
  frame.node = node;
  frame.entered = time;
  call_entered_ = time;
  if (!node.in_mpi) note_region(time, kEnters);
}

void CallBuilder::pop(JobTime time) {
  const Frame& frame = stack_.back();
  if (frame.entered != JobTime::min()) [[likely]] {
    if (const Role role = frame.node.role; role == Role::kInit || role == Role::kFinalize) [[unlikely]] {
      append_collective(frame.entered, time).collective = {{},
                                                           role == Role::kInit ? kInitComm : kFinalizeComm,
                                                           0,
                                                           static_cast<std::uint32_t>(archive_.ranks.size()),
                                                           CommRank{raw(rank_)},
                                                           {}};
    }
    if (frame.node.in_mpi) close_call(time);
    call_entered_ = time;
  }
  const bool was_region = !frame.node.in_mpi;
  stack_.pop_back();
  if (was_region) note_region(time, 0);
}

void CallBuilder::leave(JobTime time, std::uint32_t region) {
  last_time_ = time;
  if (stack_.back().node.region != region || stack_.size() == 1) [[unlikely]] {
    ++flaws_.unbalanced_regions;
    if (std::none_of(stack_.begin() + 1, stack_.end(), [&](const Frame& frame) { return frame.node.region == region; }))
      return;
    while (stack_.back().node.region != region) pop(time);
  }
  pop(time);
}

void CallBuilder::follow_stack(JobTime time, std::uint32_t context) {
  constexpr std::size_t kDeepest = 1024;  // the definitions could form a circle
  unwound_.clear();
  for (auto found = archive_.contexts.find(context); found != archive_.contexts.end() && unwound_.size() < kDeepest;
       found = archive_.contexts.find(found->second.parent))
    unwound_.push_back(found->second.region);
  std::size_t shared = 1;
  for (; shared < stack_.size() && !unwound_.empty() && stack_[shared].node.region == unwound_.back(); ++shared)
    unwound_.pop_back();
  last_time_ = time;
  while (stack_.size() > shared) pop(time);
  for (; !unwound_.empty(); unwound_.pop_back()) {
    enter(time, unwound_.back());
    stack_.back().was_unwound = true;
  }
}

void CallBuilder::enter_context(JobTime time, std::uint32_t context) {
  const auto found = archive_.contexts.find(context);
  if (found == archive_.contexts.end()) return void(++flaws_.unbalanced_regions);
  follow_stack(time, found->second.parent);
  enter(time, found->second.region);
}

void CallBuilder::leave_context(JobTime time, std::uint32_t context) {
  const auto found = archive_.contexts.find(context);
  if (found == archive_.contexts.end()) return void(++flaws_.unbalanced_regions);
  while (stack_.back().was_unwound) pop(time);
  leave(time, found->second.region);
}

void CallBuilder::sample_context(JobTime time, std::uint32_t context) {
  if (!stack_.back().node.in_mpi) follow_stack(time, context);
}

void CallBuilder::end_of_records() {
  if (!is_switched_off_)
    flaws_.unbalanced_regions += static_cast<std::uint64_t>(std::ranges::count(stack_, false, &Frame::was_unwound)) - 1;
  while (stack_.size() > 1) pop(last_time_);
}

const CallBuilder::CommView& CallBuilder::view_of(std::uint32_t comm) {
  if (const CommView* known = comms_.find(comm)) [[likely]]
    return *known;
  CommView& view = comms_[comm];
  const auto found = archive_.communicators.find(comm);
  if (found == archive_.communicators.end()) return view;
  const Communicator& defined = found->second;
  if (defined.is_self) return view = {&self_};
  const CommRank member = index_of(defined.members, rank_);
  const bool is_member = raw(member) < defined.members.size();
  if (!defined.other_side.empty()) return view = {is_member ? &defined.other_side : &defined.members, {}, true};
  if (is_member) view = {&defined.members, member, false, defined.names_world_ranks};
  return view;
}

void CallBuilder::message(JobTime time, EventKind kind, std::uint32_t comm, std::uint32_t peer, std::uint32_t tag,
                          std::uint64_t bytes, std::optional<std::uint64_t> request) {
  const CommView& view = view_of(comm);
  if (view.peers == nullptr || peer >= (view.names_world_ranks ? archive_.ranks.size() : view.peers->size()))
      [[unlikely]] {
    // Some tools write MPI_PROC_NULL as a peer.
    if (static_cast<std::int32_t>(peer) >= 0) ++flaws_.unplaced_records;
    if (kind == EventKind::kReceive && request) this->request(time, EventKind::kSendCancelled, *request);
    return;
  }
  Event& event = append(kind);
  event.flags = request ? kNonblocking : 0;
  const WorldRank other = view.names_world_ranks ? WorldRank{peer} : (*view.peers)[peer];
  event.message = {kind == EventKind::kSend ? time : std::exchange(extra_began_, kNotGiven),
                   request.value_or(0),
                   bytes,
                   {comm + 1, static_cast<std::int32_t>(tag), other},
                   0};
  close_if_outside(time);
}

void CallBuilder::request(JobTime time, EventKind kind, std::uint64_t request) {
  if (kind == EventKind::kSendCancelled) [[unlikely]] {
    const std::size_t oldest = std::max(consumed_, events_.size() - std::min(events_.size(), kCancelSearch));
    for (std::size_t index = events_.size(); index-- > oldest;) {
      Event& start = events_[index];
      if (!start.has_message() || start.message.sum != request) continue;
      if (start.kind != EventKind::kSend || !start.has(kNonblocking)) break;
      start.kind = EventKind::kCall;
      return;
    }
  }
  append(kind).message = {time, request};
  close_if_outside(time);
}

void CallBuilder::end_collective(JobTime time, Role role, std::uint32_t comm, std::uint32_t root, std::uint8_t flags) {
  const JobTime begin =
      std::exchange(collective_begin_, std::nullopt).value_or(stack_.back().node.in_mpi ? call_entered_ : time);
  // Some ways to make a communicator involve only a part of the one that their record names.
  if (role == Role::kTimed) return;
  if (const CallTree::Node& call = stack_.back().node;
      role == Role::kSetup && (call.role != role || gathers_its_members(archive_.regions.at(call.region).name)))
    return;
  const CommView& view = view_of(comm);
  if (view.peers == nullptr) ++flaws_.unplaced_records;
  if (view.peers == nullptr || view.inter) return;
  Event& event = append_collective(begin, time);
  event.role = role;
  event.flags = flags;
  event.collective = {{},          combine(0, comm),
                      0,           static_cast<std::uint32_t>(view.peers->size()),
                      view.member, view.names_world_ranks ? index_of(*view.peers, WorldRank{root}) : CommRank{root}};
  if (stack_.back().node.in_mpi) return;
  call_entered_ = begin;
  close_call(last_time_ = time);
}

void CallBuilder::start_collective(JobTime time, std::uint64_t request, std::optional<std::uint32_t> comm) {
  // The members start them in one order, but may complete them in any.
  if (comm)
    started_[request] = {stack_.back().node.in_mpi ? call_entered_ : time, *comm,
                         combine(combine(1, *comm), starts_[*comm]++)};
}

void CallBuilder::complete_collective(JobTime time, std::uint64_t request) {
  const Started* found = started_.find(request);
  if (found == nullptr) return void(++flaws_.unplaced_records);
  const Started started = *found;
  started_.erase(request);
  const CommView& view = view_of(started.comm);
  if (view.peers == nullptr) ++flaws_.unplaced_records;
  if (view.peers == nullptr || view.inter || !stack_.back().node.in_mpi) return;
  Event& event = append_collective(std::min(started.time, call_entered_), time);
  event.flags = kNonblocking;
  const auto size = static_cast<std::uint32_t>(view.peers->size());
  event.collective = {{}, started.id, 0, size, view.member, CommRank{size}};
  completes_collectives_ = true;
}

/// A Wait books only its last collective, and none if it also waits for messages.
void CallBuilder::choose_awaited_collective() {
  completes_collectives_ = false;
  const std::span<Event> call = std::span(events_).subspan(closed_);
  const bool waits = call.front().role == Role::kWaitAll || call.front().role == Role::kWaitAny;
  if (waits && std::ranges::none_of(call, &Event::has_message) &&
      std::ranges::none_of(call, [](const Event& event) { return event.has(kReceivesBytes); }))
    (call.front().role == Role::kWaitAll ? call.back() : call.front()).flags |= kReceivesBytes;
}

void CallBuilder::parameter(JobTime time, std::uint32_t id, std::uint64_t value) {
  const auto found = archive_.extras.find(id);
  if (found == archive_.extras.end() || !stack_.back().node.in_mpi) return pass_over(PassedOver::kParameter);
  const Extra extra = found->second;
  if (extra == Extra::kChannel) extra_channel_ = value;
  if (extra == Extra::kBegan) extra_began_ = archive_.to_job_time(value);
  if (extra < Extra::kSend) return;

  const ExtraFields fields = ExtraFields::of(value);
  const JobTime began = std::min(call_entered_, std::exchange(extra_began_, kNotGiven));
  Event* event = nullptr;
  if (extra == Extra::kCollective) {
    event = &append_collective((fields.flags & kNonblocking) != 0 ? began : call_entered_, time);
    event->flags = fields.flags & (kNonblocking | kSendsBytes | kReceivesBytes);
    event->collective = {{}, extra_channel_, 0, fields.size, CommRank{fields.peer_or_member}, CommRank{fields.size}};
  } else {
    event = &append(extra == Extra::kSend ? EventKind::kSend : EventKind::kReceive);
    event->flags = fields.flags & (extra == Extra::kSend ? kImplied : kImplied | kPeek);
    const Envelope envelope{static_cast<std::uint32_t>(extra_channel_ >> 32U) + 1,
                            static_cast<std::int32_t>(extra_channel_), WorldRank{fields.peer_or_member}};
    event->message = {extra == Extra::kSend ? time : kNotGiven, 0, 0, envelope, 0};
  }
  if (is_valid(*event, static_cast<std::uint32_t>(archive_.ranks.size()))) return;
  events_.pop_back();
  ++flaws_.unplaced_records;
}

void CallBuilder::compact() {
  events_.erase(events_.begin(), events_.begin() + static_cast<std::ptrdiff_t>(consumed_));
  closed_ -= std::exchange(consumed_, 0);
}

}  // namespace waitline::otf2
