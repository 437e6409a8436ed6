#include "agg/cluster/shard.hpp"

#include <algorithm>

#include "agg/blame/progress.hpp"

namespace waitline {
namespace {

/// At the peak of a window, in all its lists together.
constexpr std::size_t kBytesPerWait = 300;
constexpr std::size_t kBytesPerDependency = 100;
constexpr std::size_t kRanksInCache = 128;
constexpr std::size_t kCopiesPerRank = 64;

template <class Value>
void move_append(std::vector<Value>& from, std::vector<Value>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
  from.clear();
}

}  // namespace

Shard::Shard(Plan plan, Seat seat, std::size_t max_pending, EventTap* tap)
    : plan_(std::move(plan)),
      seat_(seat),
      groups_(static_cast<std::uint32_t>(plan_.owners.size())),
      excerpt_rule_(static_cast<std::uint32_t>(plan_.owners.size())),
      samples_(static_cast<std::uint32_t>(plan_.owners.size())),
      max_pending_(max_pending),
      tap_(tap),
      ranks_(plan_.owners.size()),
      outgrows_cache_(ranks_.size() > kRanksInCache * seat.count),
      copies_to_mail_(seat.count) {
  ledger_.is_traced = tap != nullptr && tap->wants_results();
}

template <class RankAt>
void Shard::prefetch_ahead(std::size_t index, std::size_t count, bool with_timeline, RankAt rank_at) const {
  if (!outgrows_cache_) return;
  const auto state_at = [&](std::size_t place) { return place < count ? ranks_[raw(rank_at(place))].get() : nullptr; };
  if (index + 4 < count) __builtin_prefetch(&ranks_[raw(rank_at(index + 4))]);
  if (const RankState* state = state_at(index + 2)) state->prefetch_itself();
  if (const RankState* state = state_at(index + 1)) state->prefetch(with_timeline);
}

inline void Shard::deliver(const Copy& copy) {
  if (!outgrows_cache_) return state_of(copy.to).deliver(copy, ledger_);
  inbox_.push_back(copy);
}

void Shard::empty_inbox() {
  if (inbox_.empty()) return;
  std::vector<std::uint32_t> ends(ranks_.size() + 1);
  for (const Copy& copy : inbox_) ++ends[raw(copy.to) + 1];
  std::vector<WorldRank> receivers;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    if (ends[rank + 1] > 0) receivers.push_back(WorldRank{rank});
    ends[rank + 1] += ends[rank];
  }
  std::vector<std::uint32_t> order(inbox_.size());
  for (std::uint32_t index = 0; index < order.size(); ++index) order[ends[raw(inbox_[index].to)]++] = index;
  for (std::size_t index = 0, next = 0; index < receivers.size(); ++index) {
    prefetch_ahead(index, receivers.size(), false, [&](std::size_t ahead) { return receivers[ahead]; });
    RankState& state = state_of(receivers[index]);
    for (; next < ends[raw(receivers[index])]; ++next) {
      __builtin_prefetch(&inbox_[order[std::min(next + 24, order.size() - 1)]]);
      __builtin_prefetch(&inbox_[order[std::min(next + 24, order.size() - 1)]].kind);
      state.deliver(inbox_[order[next]], ledger_);
    }
    hand_out_waits();
  }
  inbox_.clear();
}

bool Shard::is_well_formed(const Batch& batch) const {
  const auto size = static_cast<std::uint32_t>(ranks_.size());
  const auto good_run = [&](const Run& run) {
    return owns(run.rank) && std::ranges::all_of(run.events, [&](const Event& event) { return is_valid(event, size); });
  };
  const auto good_copy = [&](const Copy& copy) { return owns(copy.to) && raw(copy.from) < size; };
  return std::ranges::all_of(batch.runs, good_run) && std::ranges::all_of(batch.copies, good_copy);
}

Shard::Verdict Shard::accept(Batch& batch) {
  if (batch.stamp != plan_.stamp) return Verdict::kOutOfTurn;
  if (!is_well_formed(batch)) return Verdict::kMalformed;
  std::uint64_t& last = progress_[raw(batch.source)].applied;
  if (batch.number <= last) return Verdict::kApplied;
  if (batch.previous > last) return Verdict::kOutOfTurn;
  last = batch.number;
  for (std::size_t index = 0; index < batch.runs.size(); ++index) {
    prefetch_ahead(index, batch.runs.size(), true, [&](std::size_t ahead) { return batch.runs[ahead].rank; });
    apply(batch.runs[index]);
  }
  for (const Copy& copy : batch.copies) deliver(copy);
  if (inbox_.size() > kCopiesPerRank * owned_.size()) empty_inbox();
  added_since_count_ += batch.copies.size();
  move_append(batch.sites, new_sites_);
  return Verdict::kApplied;
}

void Shard::read(Chunk& chunk) {
  for (const Run& run : chunk.runs) {
    apply(run);
    if (seat_.count == 1) continue;
    for_each_crossing(run, plan_,
                      [&](AggregatorRank to, const Copy& copy) { copies_to_mail_[raw(to)].push_back(copy); });
  }
  move_append(chunk.sites, new_sites_);
}

RankState& Shard::state_of(WorldRank rank) {
  std::unique_ptr<RankState>& state = ranks_[raw(rank)];
  if (!state) owned_.push_back((state = std::make_unique<RankState>(rank)).get());
  return *state;
}

void Shard::apply(const Run& run) {
  RankState& state = state_of(run.rank);
  state.skip_to(run, ledger_);
  if (const std::uint64_t seen = state.next_position() - run.first_position;
      tap_ != nullptr && seen < run.events.size())
    tap_->take(plan_.job, run.rank, state.next_position(), std::span(run.events).subspan(seen));
  std::uint64_t position = run.first_position;
  for (const Event& event : run.events) {
    const bool stays_here = event.concerns_peer() && plan_.owner(event.message.envelope.peer) == seat_.rank;
    if (state.apply(position, event, ledger_)) {
      count(event, !stays_here);
      if (blames_ && event.has(kLastOfCall) && is_followed(location_of(run.rank, event.thread)) &&
          event.kind != EventKind::kGap)
        state.timeline(event.thread).add(event, ledger_);
      if (event.kind == EventKind::kCollective)
        collectives_.add(CollectiveEntry::of(run.rank, static_cast<std::uint32_t>(ranks_.size()), event), ledger_);
    }
    // The peer keeps its own mark: under an earlier plan, one of the two may have had this event and the other not.
    if (stays_here && outgrows_cache_) {
      new (inbox_.add_place()) Copy(Copy::of(run.rank, position, event));
    } else if (stays_here) {
      deliver(Copy::of(run.rank, position, event));
    }
    ++position;
  }
  added_since_count_ += 4 * run.events.size();
  state.observe(run, ledger_);
  hand_out_waits();
  if (!run.events.empty()) state.limit_dependencies(run.events.back().exit, excerpt_rule_);
}

void Shard::hand_out_waits() {
  if (ledger_.is_traced) [[unlikely]]
    tap_->take_results(plan_.job, {ledger_.waits.begin(), ledger_.waits.size()}, std::exchange(ledger_.deliveries, {}));
  if (!blames_) {
    ledger_.waits.clear();
    ledger_.meetings.clear();
    ledger_.dependencies.clear();
    ledger_.transfers.clear();
    ledger_.table.avoidable.clear();
    ledger_.blame_bytes = 0;
  }
  ledger_.blame_bytes += kBytesPerWait * ledger_.waits.size() + sizeof(Meeting) * ledger_.meetings.size() +
                         kBytesPerDependency * ledger_.dependencies.size();
  const auto timeline_of = [&](Location location) -> Timeline& {
    return state_of(rank_of(location)).timeline(thread_of(location));
  };
  for (const auto& [location, wait] : ledger_.waits) {
    if (is_followed(location)) timeline_of(location).waits.push_back(wait);
  }
  for (const auto& [location, meeting] : ledger_.meetings) timeline_of(location).meetings.push_back(meeting);
  for (const Dependency& dependency : ledger_.dependencies) state_of(dependency.rank).keep(dependency);
  for (const SlowTransfer& transfer : ledger_.transfers)
    state_of(transfer.waiter).timeline(0).transfers.push_back(transfer);
  ledger_.transfers.clear();
  ledger_.dependencies.clear();
  ledger_.waits.clear();
  ledger_.meetings.clear();
}

void Shard::ask_about_progress(JobTime horizon, Window::Mails out) {
  hand_out_waits();
  for (RankState* state : owned_) {
    if (state->timeline(0).transfers.empty()) continue;
    for (const SlowTransfer& transfer : take_due_transfers(state->timeline(0), horizon))
      out[raw(plan_.owner(transfer.peer))].transfers.push_back(transfer);
  }
}

void Shard::answer_about_progress(JobTime horizon, Window::Mails in, Window::Mails out) {
  for (std::uint32_t from = 0; from < seat_.count; ++from) {
    for (const SlowTransfer& transfer : in[from].transfers)
      out[from].answers.push_back(answer_on_progress(transfer, state_of(transfer.peer).timeline(0), horizon));
  }
}

void Shard::open_window(const WindowOrder& order, Window::Mails in) {
  std::vector<ProgressAnswer> answers;
  for (WindowMail& mail : in) move_append(mail.answers, answers);
  book_progress_waits(answers, ledger_);
  hand_out_waits();
  window_.emplace(order, plan_, seat_.rank, ledger_, carryover_);
  for (std::size_t index = 0; index < owned_.size(); ++index) {
    if (index + 8 < owned_.size()) owned_[index + 8]->prefetch_itself();
    if (index + 4 < owned_.size()) owned_[index + 4]->timeline(0).prefetch_for_window();
    owned_[index]->for_each_timeline([&](Timeline& timeline) { window_->add(timeline); });
  }
  ledger_.blame_bytes = 0;
}

void Shard::play_window_round(const WindowOrder& order, int round, Post& in, Post& out) {
  std::vector<WindowMail> received(seat_.count);
  std::vector<WindowMail> sent(seat_.count);
  for (std::uint32_t from = 0; round > 0 && from < seat_.count; ++from)
    received[from] = std::move(in[from].jobs[plan_.job].window).value();
  if (round == 0) ask_about_progress(order.horizon, sent);
  if (round == 1) answer_about_progress(order.horizon, received, sent);
  if (round == kRoundsOnProgress) open_window(order, received);
  if (round >= kRoundsOnProgress) window_->play_round(round - kRoundsOnProgress, received, sent);
  if (round == kWindowRounds) return window_.reset();
  for (std::uint32_t to = 0; to < seat_.count; ++to) mail_to(AggregatorRank{to}, out).window = std::move(sent[to]);
}

void Shard::count(const Event& event, bool crosses) {
  if (event.kind == EventKind::kGap) return;
  ++ledger_.analysed;
  SiteTotals& site = ledger_.by_site[raw(event.site)];
  if (event.has(kLastOfCall)) {
    ledger_.blame_bytes += sizeof(Timeline::Step);
    if (event.kind != EventKind::kRegion || event.has(kEnters)) ++site.calls;
    site.time += event.exit - event.enter;
  }
  if (event.kind == EventKind::kSend && !event.has(kImplied)) {
    site.sent += {1, event.message.bytes};
    site.sent_to |= std::uint64_t{1} << groups_.of(event.message.envelope.peer);
    ++ledger_.sends;
    if (crosses) ++ledger_.crossing_sends;
  }
}

void Shard::send_parts(Post& out) {
  empty_inbox();
  if (seat_.count == 1) return collectives_.keep_local();
  for (Contribution& part : collectives_.contribute()) {
    const AggregatorRank home{static_cast<std::uint32_t>(mix(part.operation.comm) % seat_.count)};
    mail_to(home, out).parts.push_back(std::move(part));
  }
  for (std::uint32_t to = 0; to < seat_.count; ++to) {
    if (!copies_to_mail_[to].empty()) mail_to(AggregatorRank{to}, out).copies.swap(copies_to_mail_[to]);
  }
}

void Shard::take_parts(AggregatorRank from, JobMail& mail, Post& out) {
  for (const Copy& copy : mail.copies) state_of(copy.to).deliver(copy, ledger_);
  added_since_count_ += mail.copies.size() + mail.parts.size();
  for (const Contribution& part : mail.parts) {
    collectives_.combine(from, part, [&](AggregatorRank to, Contribution whole) {
      mail_to(to, out).wholes.push_back(std::move(whole));
    });
  }
}

void Shard::take_wholes(const JobMail& mail) {
  for (const Contribution& whole : mail.wholes) collectives_.close(whole, ledger_);
}

void Shard::change_plan(const Plan& plan, Post& out) {
  hand_out_waits();
  plan_ = plan;
  progress_.clear();
  for (const CollectiveEntry& entry : collectives_.take_entries()) {
    mail_to(plan_.owner(entry.arrival.rank), out).moved_entries.push_back(entry);
  }
  std::erase_if(owned_, [&](const RankState* state) {
    const WorldRank rank = state->rank();
    if (owns(rank)) return false;
    mail_to(plan_.owner(rank), out).moved_ranks.push_back({std::move(ranks_[raw(rank)])});
    return true;
  });
}

void Shard::send_saved(SavedShard saved, Post& out) const {
  for (MovedRank& moved : saved.ranks)
    mail_to(plan_.owner(moved.state->rank()), out).moved_ranks.push_back(std::move(moved));
  for (const CollectiveEntry& entry : saved.entries)
    mail_to(plan_.owner(entry.arrival.rank), out).moved_entries.push_back(entry);
  if (!saved.root_causes.roots.empty())
    mail_to(plan_.owners.front(), out).moved_root_causes = std::move(saved.root_causes);
  mail_to(kFirstAggregator, out).ledger = std::move(saved.ledger);
}

void Shard::note_kept() {
  progress_.for_each([](std::uint64_t, Progress& progress) { progress.kept = progress.applied; });
}

void Shard::take_moved(JobMail& mail) {
  if (mail.moved_root_causes) carryover_.root_causes = std::move(*mail.moved_root_causes);
  for (MovedRank& moved : mail.moved_ranks) {
    owned_.push_back(moved.state.get());
    added_since_count_ += moved.state->pending();
    ranks_[raw(owned_.back()->rank())] = std::move(moved.state);
  }
  added_since_count_ += mail.moved_entries.size();
  move_append(mail.moved_entries, moved_entries_);
}

void Shard::end_step() {
  // In order, since an operation that closes gives up the earlier ones on its communicator.
  std::ranges::sort(moved_entries_, {}, &CollectiveEntry::operation);
  for (const CollectiveEntry& entry : std::exchange(moved_entries_, {})) collectives_.add(entry, ledger_);
  keep_bound();
}

void Shard::finish() {
  for (RankState* state : owned_) state->finish(ledger_);
  collectives_.abandon(ledger_);
}

void Shard::send_ledger(bool with_interactions, bool with_samples, Post& out) {
  hand_out_waits();
  samples_.take_from(ledger_.observations);
  if (with_samples || samples_.is_overdue()) samples_.give_to(ledger_.observations);
  if (with_interactions) {
    for (std::size_t index = 0; index < owned_.size(); ++index) {
      if (index + 4 < owned_.size()) owned_[index + 4]->prefetch_itself();
      owned_[index]->flush_interactions(ledger_);
    }
  }
  JobMail& mail = mail_to(kFirstAggregator, out);
  mail.ledger = ledger_.take();
  mail.sites = std::exchange(new_sites_, {});
}

void Shard::keep_bound() {
  if (pending_at_count_ + added_since_count_ <= max_pending_) return;
  std::size_t pending = collectives_.pending();
  for (const RankState* state : owned_) pending += state->pending();
  if (pending > max_pending_) {
    if (collectives_.pending() > max_pending_ / 2) {
      pending -= collectives_.pending();
      collectives_.abandon(ledger_);
    }
    std::ranges::sort(owned_, std::greater{}, &RankState::pending);
    for (auto state = owned_.begin(); state != owned_.end() && pending > max_pending_ / 2; ++state) {
      pending -= (*state)->pending();
      (*state)->shed(ledger_);
    }
  }
  pending_at_count_ = pending;
  added_since_count_ = 0;
}

}  // namespace waitline
