// Where each field of state.capnp lies in the classes. If a class changes, this follows, and the stored form stays.
// What can be derived, such as an index or a count, is made anew on loading.
#pragma once

#include "agg/cluster/aggregator.hpp"
#include "agg/runtime/checkpoints/field_map.hpp"
#include "agg/runtime/checkpoints/state.capnp.h"

namespace waitline {

struct StateMap {
  static void carry(auto node, Traffic& traffic) {
    VALUE(Messages, traffic.messages);
    VALUE(Bytes, traffic.bytes);
  }

  static void carry(auto node, Losses& losses) {
    VALUE(Dropped, losses.dropped);
    VALUE(Unmatched, losses.unmatched);
    VALUE(Incomplete, losses.incomplete);
    VALUE(Skipped, losses.skipped);
  }

  static void carry(auto node, MetricTimes& times) {
    if constexpr (stored::kStores<decltype(node)>) {
      auto list = node.initTimes(std::ranges::count_if(times.times, [](TimeSum time) { return time != 0ns; }));
      for (unsigned metric = 0, index = 0; index < list.size(); ++metric) {
        if (times.times.at(metric) == 0ns) continue;
        list[index].setMetric(metric);
        list[index++].setTime(stored::to_stored(times.times.at(metric)));
      }
    } else {
      for (const auto entry : node.getTimes()) stored::from_stored(entry.getTime(), times.times.at(entry.getMetric()));
    }
  }

  static void carry(auto node, SiteTotals& totals) {
    VALUE(Calls, totals.calls);
    VALUE(Time, totals.time);
    PART(Sent, totals.sent);
    VALUE(SentTo, totals.sent_to);
    PART(Metrics, totals.metrics);
  }

  // What aggregator 0 knows of a job.

  static void carry(auto node, JobInfo& info) {
    VALUE(Key, info.key);
    VALUE(Id, info.id);
    VALUE(Program, info.program);
    VALUE(User, info.user);
    VALUE(Ranks, info.ranks);
    VALUE(Name, info.name);
    VALUE(SlurmJob, info.slurm.job);
    VALUE(SlurmStep, info.slurm.step);
    VALUE(SlurmArrayTask, info.slurm.array_task);
    VALUE(SlurmRestarts, info.slurm.restarts);
    VALUE(Kind, info.kind);
  }

  static void carry(auto node, Plan& plan) {
    VALUE(Job, plan.job);
    VALUE(Instance, plan.stamp.instance);
    VALUE(Epoch, plan.stamp.epoch);
    NUMBERS(Owners, plan.owners);
  }

  static void carry(auto node, Note& note) {
    VALUE(Kind, note.kind);
    NUMBERS(Ranks, note.ranks);
    VALUE(Count, note.count);
    VALUE(Time, note.time);
    VALUE(Subject, note.subject);
  }

  static void carry(auto node, JobSources::Source& source) {
    VALUE(Node, source.node.name);
    NUMBERS(Ranks, source.node.ranks);
    VALUE(ClockUncertainty, source.node.clock_uncertainty);
    VALUE(SamplingProblem, source.node.sampling_problem);
    VALUE(Heard, source.heard);
    VALUE(Closed, source.closed);
    LIST(Members, source.members);
    PART(Course, source.course);
  }

  static void carry(auto node, Course& course) {
    LIST(Marks, course.steps.marks);
    VALUE(PlannedSteps, course.steps.planned);
    VALUE(Memory, course.memory.used);
    VALUE(PeakMemory, course.memory.peak);
    VALUE(MemoryLimit, course.memory.limit);
    VALUE(MemoryLimitSource, course.memory.limit_source);
    VALUE(PeakCores, course.peak_cores);
    VALUE(AllocatedCores, course.allocation.cores);
    VALUE(AllocatedMemory, course.allocation.memory);
    VALUE(AllocationBegins, course.allocation.begins);
    VALUE(AllocationEnds, course.allocation.ends);
    VALUE(Account, course.allocation.account);
    VALUE(Partition, course.allocation.partition);
    LIST(Files, course.files);
    MAYBE(Growth, course.growth);
    MAYBE(Death, course.death);
    PART(Gpus, course.gpus);
    if (!course.steps.are_valid()) course.steps.marks.clear();
  }

  static void carry(auto node, Gpus& gpus) {
    VALUE(Used, gpus.used);
    VALUE(Unused, gpus.unused);
    VALUE(Crowd, gpus.crowd);
    VALUE(Free, gpus.free);
    VALUE(SteadyFor, gpus.steady_for);
    VALUE(HeldSeconds, gpus.held_seconds);
    VALUE(IdleSeconds, gpus.idle_seconds);
    VALUE(MeasuredSeconds, gpus.measured_seconds);
    VALUE(BusySeconds, gpus.busy_seconds);
    VALUE(MeasuredNow, gpus.measured_now);
    VALUE(BusyNow, gpus.busy_now);
    VALUE(Memory, gpus.memory);
    VALUE(PeakMemory, gpus.peak_memory);
    VALUE(MemoryLimit, gpus.memory_limit);
  }

  static void carry(auto node, Steps::Mark& mark) {
    VALUE(At, mark.at);
    VALUE(Count, mark.count);
  }

  static void carry(auto node, FileUse& file) {
    VALUE(Path, file.path);
    VALUE(Time, file.time);
    VALUE(Calls, file.calls);
    VALUE(Bytes, file.bytes);
    VALUE(Site, file.site);
  }

  static void carry(auto node, Growth& growth) {
    VALUE(Rank, growth.rank);
    VALUE(Rate, growth.rate);
    VALUE(NodeRate, growth.node_rate);
    VALUE(Keeper, growth.keeper);
  }

  static void carry(auto node, Death& death) {
    VALUE(Rank, death.rank);
    VALUE(At, death.at);
    VALUE(Cause, death.cause);
    VALUE(Signal, death.signal);
    VALUE(Place, death.place);
    VALUE(Program, death.program);
  }

  static void carry(auto node, Member& member) {
    VALUE(Kind, member.kind);
    VALUE(Name, member.name);
    VALUE(Id, member.id);
    VALUE(Alive, member.alive);
    VALUE(Running, member.running);
  }

  static void carry(auto node, RankStatus& status) {
    VALUE(Observed, status.observed);
    VALUE(Began, status.began);
    VALUE(From, status.from);
    VALUE(Until, status.until);
    VALUE(InMpi, status.in_mpi);
    VALUE(Dropped, status.dropped);
    VALUE(Finalized, status.finalized);
    VALUE(Ended, status.ended);
    VALUE(Lag, status.lag);
    VALUE(Queued, status.queued);
    VALUE(Blocked, status.blocked);
    VALUE(Threads, status.threads);
    VALUE(Read, status.read);
    VALUE(Written, status.written);
    VALUE(InDistributed, status.in_distributed);
    VALUE(Stolen, status.stolen);
    VALUE(Yardsticks, status.yardsticks);
    VALUE(YardstickCount, status.yardstick_count);
    VALUE(PeakMemory, status.peak_memory);
    status.threads = std::max(status.threads, 1U);
  }

  static void carry(auto node, Placement& placement) {
    VALUE(Threads, placement.threads);
    VALUE(Ranks, placement.ranks);
    VALUE(Cpus, placement.cpus);
    VALUE(FreeCpus, placement.free_cpus);
    VALUE(Launcher, placement.launcher);
    VALUE(Library, placement.library);
    VALUE(AreAllShort, placement.are_all_short);
    VALUE(Neighbours, placement.neighbours);
  }

  static void carry(auto node, HistoryCell& cell) {
    VALUE(Known, cell.known);
    VALUE(InMpi, cell.communicating);
    VALUE(Waiting, cell.waiting);
    VALUE(Blocked, cell.blocked);
    VALUE(InIo, cell.in_io);
    VALUE(OffCpu, cell.off_cpu);
    VALUE(ThreadsWaiting, cell.threads_waiting);
    VALUE(ThreadsIdle, cell.threads_idle);
    VALUE(NotSeen, cell.not_seen);
    VALUE(GpuWaiting, cell.gpu_waiting);
    VALUE(InMpiFile, cell.in_mpi_file);
  }

  static void carry(auto node, History& history) {
    VALUE(Groups, history.groups_);
    VALUE(Level, history.level_);
    VALUE(First, history.first_);
    VALUE(Intervals, history.intervals_);
    std::vector<HistoryCell> unpacked = history.packed_.unpack();
    std::vector<HistoryCell>& cells = unpacked.empty() ? history.cells_ : unpacked;
    LIST(Cells, cells);
  }

  static void carry(auto node, JobTotals& totals) {
    std::map<std::uint32_t, RankStatus> seen;
    std::vector<MetricTimes> by_rank;
    for (std::uint32_t rank = 0; rank < totals.statuses_.size(); ++rank) {
      totals.by_rank_.give(rank, by_rank.emplace_back());
      if (totals.statuses_[rank]) seen[rank] = *totals.statuses_[rank];
    }
    LIST(ByRank, by_rank);
    KEYED(Statuses, seen);
    LIST(Matrix, totals.matrix_);
    PART(History, totals.history_);
    VALUE(Analysed, totals.analysed_);
    PART(Traffic, totals.traffic_);
    PART(Losses, totals.losses_);
    if constexpr (!stored::kStores<decltype(node)>) {
      totals.statuses_.resize(by_rank.size());
      totals.by_rank_ = RankMetrics(by_rank.size());
      for (std::size_t rank = 0; rank < by_rank.size(); ++rank) totals.by_rank_.add(rank, by_rank[rank]);
      for (const auto& [rank, status] : seen) totals.statuses_.at(rank) = status;
      totals.ranks_seen_ = seen.size();
    }
  }

  static void carry(auto node, Site& site) {
    VALUE(Id, site.id);
    VALUE(Parent, site.parent);
    VALUE(Name, site.name);
    VALUE(File, site.file);
    VALUE(Line, site.line);
    VALUE(Kind, site.kind);
  }

  static void carry(auto node, Stretch& stretch) {
    VALUE(From, stretch.from);
    VALUE(To, stretch.to);
  }

  static void carry(auto node, CodePlace& place) {
    VALUE(Function, place.function);
    VALUE(File, place.file);
    VALUE(Line, place.line);
  }

  static void carry(auto node, PythonPlace& place) {
    VALUE(Function, place.function);
    VALUE(File, place.file);
    VALUE(Line, place.line);
    VALUE(Cell, place.cell);
  }

  static void carry(auto node, CausePart& part) {
    PART(Place, part.place);
    VALUE(CalledFrom, part.called_from);
    VALUE(Share, part.share);
  }

  static void carry(auto node, Saving& saving) {
    VALUE(IfSpread, saving.if_spread);
    VALUE(IfRemoved, saving.if_removed);
    VALUE(Doubt, saving.doubt);
  }

  static void carry(auto node, Spell& spell) {
    VALUE(From, spell.from);
    VALUE(To, spell.to);
  }

  static void carry(auto node, JobProfile::Work& work) {
    VALUE(Origin, work.origin);
    VALUE(Function, work.function);
    VALUE(Time, work.time);
  }

  static void carry(auto node, JobProfile::Place& place) {
    VALUE(Running, place.running);
    VALUE(Blocked, place.blocked);
  }

  static void carry(auto node, JobProfile::Spread& spread) {
    NUMBERS(ByGroup, spread.by_group);
    NUMBERS(ByInterval, spread.by_interval);
  }

  static void carry(auto node, Bottleneck& waits) {
    VALUE(Wait, waits.wait);
    VALUE(Share, waits.share);
    VALUE(Worker, waits.worker);
    VALUE(Variant, waits.variant);
    NUMBERS(Causing, waits.causing);
    NUMBERS(Waiting, waits.waiting);
    NUMBERS(SlowThreads, waits.slow_threads);
    PART(Cause, waits.cause.place);
    VALUE(CalledFrom, waits.cause.called_from);
    VALUE(Region, waits.cause.region);
    VALUE(CauseIsStretch, waits.cause.is_stretch);
    PART(Where, waits.where);
    VALUE(Call, waits.call);
    VALUE(InOtherCalls, waits.in_other_calls);
    VALUE(LacksNames, waits.cause.lacks_names);
    LIST(Parts, waits.cause.parts);
    PART(Placement, waits.placement);
    VALUE(Hint, waits.circumstances.hint);
    VALUE(Workers, waits.circumstances.workers);
    VALUE(Enough, waits.circumstances.enough);
    VALUE(Program, waits.circumstances.program);
    VALUE(Command, waits.circumstances.command);
    PART(NextStage, waits.next_stage);
  }

  static void carry(auto node, StuckCall& call) {
    NUMBERS(Ranks, call.ranks);
    VALUE(Call, call.call);
    PART(Place, call.place);
    NUMBERS(WaitsFor, call.waits_for);
  }

  static void carry(auto node, Hang& hang) {
    PART(Waits, hang.waits);
    LIST(Stuck, hang.stuck);
  }

  static void carry(auto node, ResourceUse& use) {
    VALUE(Amount, use.amount);
    VALUE(Available, use.available);
    VALUE(Cell, use.cell);
    PART(Place, use.place);
    VALUE(Command, use.command);
    VALUE(Signal, use.signal);
    VALUE(Rank, use.rank);
    VALUE(IsOfJob, use.is_of_job);
    VALUE(Rate, use.rate);
    VALUE(Time, use.time);
    VALUE(Node, use.node);
  }

  static void carry(auto node, Example::Span& span) {
    VALUE(From, span.from);
    VALUE(To, span.to);
    VALUE(Doing, span.doing);
    VALUE(Name, span.name);
  }

  static void carry(auto node, Example::Row& row) {
    VALUE(Rank, row.rank);
    VALUE(Thread, row.thread);
    LIST(Spans, row.spans);
    VALUE(Name, row.name);
  }

  static void carry(auto node, Example::Arrow& arrow) {
    VALUE(FromRow, arrow.from_row);
    VALUE(From, arrow.from);
    VALUE(ToRow, arrow.to_row);
    VALUE(To, arrow.to);
  }

  static void carry(auto node, Example& example) {
    VALUE(Start, example.start);
    VALUE(End, example.end);
    VALUE(IsInOrder, example.is_in_order);
    LIST(Rows, example.rows);
    LIST(Arrows, example.arrows);
  }

  static void carry(auto node, Finding& finding) {
    VALUE(Id, finding.id);
    VALUE(Reason, finding.reason);
    VALUE(Active, finding.active);
    VALUE(Appeared, finding.appeared);
    VALUE(Lost, finding.lost);
    MAYBE(Caveat, finding.caveat);
    MAYBE(Saving, finding.saving);
    LIST(Spells, finding.spells);
    MAYBE(Example, finding.example);
    if constexpr (!stored::kStores<decltype(node)>) {
      if (node.isHang()) finding.facts = Hang{};
      if (node.isResource()) finding.facts = ResourceUse{};
    }
    if (auto* hang = std::get_if<Hang>(&finding.facts)) {
      PART(Hang, *hang);
    } else if (auto* use = std::get_if<ResourceUse>(&finding.facts)) {
      PART(Resource, *use);
    } else {
      PART(Bottleneck, std::get<Bottleneck>(finding.facts));
    }
  }

  static void carry(auto node, Tracked& tracked) {
    double booked = tracked.settled + tracked.recent;
    bool lacks_samples = !tracked.is_sampled;
    PART(Finding, tracked.finding);
    VALUE(Reason, tracked.reason);
    NUMBERS(Origins, tracked.mend.origins);
    NUMBERS(Kinds, tracked.mend.kinds);
    VALUE(Booked, booked);
    VALUE(DescribedAtCost, tracked.described_at);
    VALUE(LacksSamples, lacks_samples);
    VALUE(MendWay, tracked.mend.way);
    NUMBERS(MendCulprits, tracked.mend.culprits);
    VALUE(SavedShare, tracked.mend.saved_share);
    VALUE(RemovedFactor, tracked.mend.removed_factor);
    if constexpr (!stored::kStores<decltype(node)>) {
      tracked.settled = booked;
      tracked.is_sampled = !lacks_samples;
    }
  }

  static void carry(auto node, Series::Point& point) {
    VALUE(At, point.at);
    VALUE(Value, point.value);
  }

  static void carry(auto node, Series& series) { LIST(Points, series.points); }

  static void carry(auto node, RankGauges& gauges) {
    if constexpr (!stored::kStores<decltype(node)>) gauges.series.clear();
    LIST(Series, gauges.series);
    gauges.series.resize(kGauges.size());
  }

  static void carry(auto node, Usage& usage) {
    VALUE(Cpu, usage.cpu);
    VALUE(Read, usage.read);
    VALUE(Written, usage.written);
  }

  static void carry(auto node, HotSpot& spot) {
    PART(Place, spot.place);
    VALUE(Time, spot.time);
  }

  static void carry(auto node, Cell& cell) {
    VALUE(Number, cell.number);
    VALUE(ExecutionCount, cell.execution_count);
    VALUE(State, cell.state);
    VALUE(Source, cell.source);
    VALUE(Began, cell.began);
    VALUE(Time, cell.time);
    PART(Usage, cell.usage);
    VALUE(PeakMemory, cell.peak_memory);
    LIST(Hot, cell.hot);
    LIST(HotLines, cell.hot_lines);
    LIST(Regions, cell.regions);
    NUMBERS(Jobs, cell.jobs);
    LIST(HotInWorkers, cell.hot_in_workers);
    PART(MemoryLine, cell.memory_line);
    VALUE(MemoryTaken, cell.memory_taken);
  }

  static void carry(auto node, NotebookLog& notebook) {
    KernelState& state = notebook.report_.state;
    VALUE(Fate, state.fate);
    PART(Usage, state.usage);
    LIST(Stack, state.stack);
    VALUE(Region, state.region);
    VALUE(Workers, state.workers);
    VALUE(MemoryLimitSource, state.memory_limit_source);
    LIST(Cells, notebook.report_.cells);
  }

  /// What only describes the last seconds is left out, and gathered anew.
  static void carry(auto node, std::shared_ptr<JobRecord>& shared) {
    if constexpr (!stored::kStores<decltype(node)>) shared = std::make_shared<JobRecord>();
    JobRecord& job = *shared;
    std::vector<Note> notes(job.sources.notes_.begin(), job.sources.notes_.end());
    PART(Info, job.info);
    VALUE(Opened, job.opened);
    VALUE(Ended, job.ended);
    MAYBE(Plan, job.plan);
    KEYED(Sources, job.sources.sources_);
    LIST(Notes, notes);
    PART(Totals, job.totals);
    KEYED(Sites, job.sites.sites_);
    KEYED(Stretches, job.sites.stretches_);
    KEYED(SiteTotals, job.sites.totals_);
    VALUE(Horizon, job.windows.horizon_);
    VALUE(WindowBytes, job.windows.bytes_);
    LIST(Findings, job.findings.tracker_.tracked);
    VALUE(NextFinding, job.findings.tracker_.next_id_);
    KEYED(SampledPlaces, job.profile.places_);
    KEYED(Spreads, job.profile.spreads_);
    KEYED(SampledWork, job.profile.work_);
    VALUE(ProfileStart, job.profile.axis_.start);
    VALUE(ProfileInterval, job.profile.axis_.interval);
    KEYED(Gauges, job.gauges.by_rank_);
    PART(Memory, job.memory);
    MAYBE(Kernel, job.notebook);
    VALUE(MovedRanks, job.moved_ranks);
    VALUE(Recordings, job.recordings);
    VALUE(Paused, job.extrapolation.paused_);
    if constexpr (!stored::kStores<decltype(node)>) {
      job.sites.may_have_python_ = true;
      job.sources.notes_.insert(notes.begin(), notes.end());
      job.profile.ranks_ = job.gauges.ranks_ = job.info.ranks;
    }
  }

  // One aggregator's share of a job.

  static void carry(auto node, Completion& completion) {
    VALUE(Call, completion.call);
    VALUE(Place, completion.place);
  }

  static void carry(auto node, Half& half) {
    VALUE(Channel, half.channel);
    VALUE(Sum, half.sum);
    VALUE(Bytes, half.bytes);
    VALUE(Entered, half.entered);
    VALUE(Recorded, half.recorded);
    PART(Completion, half.completion);
    VALUE(Request, half.request);
    VALUE(Flags, half.flags);
    VALUE(AfterGap, half.after_gap);
  }

  static void carry(auto node, Link& link) {
    WaitingHalves halves = link.waiting();
    VALUE(NextSendSum, link.next_send_sum_);
    VALUE(NextReceiveSum, link.next_receive_sum_);
    LIST(Sends, halves.sends);
    LIST(Receives, halves.receives);
    LIST(Passed, halves.passed);
    VALUE(InStep, halves.in_step);
    if constexpr (!stored::kStores<decltype(node)>) link.take_up(halves);
  }

  static void carry(auto node, RankState::Peer& peer) {
    VALUE(Rank, peer.rank);
    VALUE(NextPosition, peer.next_position);
    PART(Incoming, peer.incoming);
    PART(Outgoing, peer.outgoing);
    PART(RecentlySent, peer.recently_sent);
  }

  static void carry(auto node, RankState::OpenSend& send) {
    PART(Completion, send.completion);
    VALUE(Receiver, send.receiver);
    VALUE(Posted, send.posted);
    VALUE(Bytes, send.bytes);
  }

  static void carry(auto node, MessageWaits::LargeMessage& message) {
    VALUE(Peer, message.peer);
    VALUE(Bytes, message.bytes);
  }

  static void carry(auto node, MessageWaits::LargeMessages& messages) { LIST(All, messages); }

  static void carry(auto node, SlowTransfer& transfer) {
    VALUE(Ready, transfer.ready);
    VALUE(Exit, transfer.exit);
    VALUE(Needed, transfer.needed);
    VALUE(Site, transfer.site);
    VALUE(Waiter, transfer.waiter);
    VALUE(Peer, transfer.peer);
  }

  static void carry(auto node, MessageWaits::Largest& largest) {
    VALUE(Wait, largest.wait);
    VALUE(Place, largest.place);
    VALUE(Culprit, largest.culprit);
    VALUE(CulpritEntered, largest.culprit_entered);
  }

  static void carry(auto node, MessageWaits::Call& call) {
    VALUE(Enter, call.enter);
    VALUE(Exit, call.exit);
    VALUE(Site, call.site);
    PART(LateSender, call.late_sender);
    PART(LateReceiver, call.late_receiver);
    VALUE(LateSendRecorded, call.late_send_recorded);
    VALUE(OldestSendRecorded, call.oldest_send_recorded);
    VALUE(OpenReceives, call.open_receives);
    VALUE(OpenSends, call.open_sends);
    VALUE(Role, call.role);
    VALUE(Thread, call.thread);
    VALUE(InReceiving, call.in_receiving);
    VALUE(LostSender, call.lost_a_sender);
  }

  static void carry(auto node, WrongOrder::Kept& kept) {
    VALUE(Site, kept.site);
    VALUE(Wait, kept.wait);
    VALUE(SendRecorded, kept.send_recorded);
  }

  static void carry(auto node, EmptyPoll& poll) {
    VALUE(Enter, poll.enter);
    VALUE(Exit, poll.exit);
    VALUE(Site, poll.site);
    VALUE(Thread, poll.thread);
  }

  static void carry(auto node, PollRuns::Run& polls) { LIST(All, polls); }

  static void carry(auto node, MessageWaits& waits) {
    PollRuns::Run polls = waits.polls_.all();
    NUMBERS(Receiving, waits.receiving_);
    LIST(KeptWaits, waits.wrong_order_.kept_);
    VALUE(NewestKept, waits.wrong_order_.newest_);
    PART(Polls, polls);
    KEYED(PollsBefore, waits.polls_before_);
    KEYED(LargeMessages, waits.large_messages_);
    VALUE(Current, waits.current_);
    VALUE(NextPlace, waits.next_place_);
    if constexpr (stored::kStores<decltype(node)>) {
      auto calls = node.initCalls(waits.calls_.slots());
      for (Slot slot = 0; slot < calls.size(); ++slot) carry(calls[slot], waits.calls_[slot]);
      waits.calls_.for_each_released([&](Slot slot) { calls[slot].setIsUnused(true); });
    } else {
      const auto calls = node.getCalls();
      for (const auto stored_call : calls) {
        MessageWaits::Call call;
        carry(stored_call, call);
        if (waits.calls_.acquire(call) == kNoSlot) throw std::bad_alloc();
      }
      for (Slot slot = 0; slot < calls.size(); ++slot) {
        if (calls[slot].getIsUnused()) waits.calls_.release(slot);
      }
      for (const EmptyPoll& poll : polls) waits.polls_.add(poll);
    }
  }

  static void carry(auto node, Timeline::Step& step) {
    VALUE(Enter, step.enter);
    VALUE(Exit, step.exit);
    VALUE(Wait, step.wait);
    VALUE(Before, step.before);
    VALUE(Call, step.call);
  }

  static void carry(auto node, Wait& wait) {
    VALUE(Begin, wait.begin);
    VALUE(Length, wait.length);
    VALUE(CulpritEntered, wait.culprit_entered);
    VALUE(Culprit, wait.culprit);
    VALUE(Metric, wait.metric);
  }

  static void carry(auto node, Meeting& meeting) {
    VALUE(Begin, meeting.begin);
    VALUE(Comm, meeting.comm);
  }

  static void carry(auto node, Dependency& dependency) {
    VALUE(At, dependency.at);
    VALUE(Entered, dependency.entered);
    VALUE(Rank, dependency.rank);
    VALUE(Other, dependency.other);
    VALUE(Kind, dependency.kind);
  }

  static void carry(auto node, Timeline::LastMeeting& last) {
    VALUE(With, last.comm);
    VALUE(Step, last.step);
  }

  static void carry(auto node, Timeline::Path& path) {
    VALUE(Site, path.site);
    VALUE(Time, path.time);
    VALUE(Overlap, path.overlap);
    VALUE(Forgotten, path.forgotten);
  }

  static void carry(auto node, Timeline& timeline) {
    std::vector<Timeline::LastMeeting> exchanges;
    timeline.last_exchange.for_each([&](std::uint64_t with, std::uint64_t step) { exchanges.push_back({with, step}); });
    if constexpr (!stored::kStores<decltype(node)>) timeline.paths_.clear();
    LIST(Steps, timeline.steps);
    VALUE(Forgotten, timeline.forgotten);
    LIST(Waits, timeline.waits);
    LIST(Meetings, timeline.meetings);
    LIST(LastExchanges, exchanges);
    LIST(LastMeetings, timeline.last_meetings);
    VALUE(Initialised, timeline.initialised);
    VALUE(Finalized, timeline.finalized);
    VALUE(Charted, timeline.charted);
    LIST(Paths, timeline.paths_);
    VALUE(Region, timeline.whereabouts_.region);
    VALUE(Landmark, timeline.whereabouts_.landmark);
    VALUE(Start, timeline.start_);
    VALUE(LastExit, timeline.last_exit_);
    VALUE(RequestsOpen, timeline.requests_open_);
    VALUE(Interrupted, timeline.interrupted_);
    VALUE(SummedFrom, timeline.summed_from);
    VALUE(ForgottenWaiting, timeline.forgotten_waiting);
    LIST(Dependencies, timeline.dependencies);
    LIST(Transfers, timeline.transfers);
    VALUE(Surveyed, timeline.surveyed);
    VALUE(ExcerptPeriod, timeline.excerpt.period);
    VALUE(ExcerptSteps, timeline.excerpt.steps);
    VALUE(ExcerptCut, timeline.excerpt.cut);
    if constexpr (!stored::kStores<decltype(node)>) {
      for (const auto [with, step] : exchanges) timeline.last_exchange[with] = step;
      for (std::size_t path = 1; path < timeline.paths_.size(); ++path)
        timeline.numbers_[raw(timeline.paths_[path].site)] = static_cast<Timeline::PathNumber>(path);
    }
  }

  static void carry(auto node, RankState& rank) {
    VALUE(Rank, rank.rank_);
    VALUE(NextPosition, rank.next_position_);
    VALUE(Observed, rank.observed_);
    VALUE(RecentEvents, rank.recent_events_);
    PART(Waits, rank.waits_);
    LIST(Peers, rank.peers_);
    KEYED(OpenSends, rank.open_sends_);
    KEYED(Held, rank.held_);
    if constexpr (stored::kStores<decltype(node)>) {
      auto timelines = node.initTimelines(1 + rank.other_timelines_.size());
      rank.for_each_timeline([&, index = 0U](Timeline& timeline) mutable {
        timelines[index].setThread(thread_of(timeline.location));
        carry(timelines[index++], timeline);
      });
    } else {
      for (const auto timeline : node.getTimelines()) carry(timeline, rank.timeline(timeline.getThread()));
      for (std::uint32_t index = 0; index < rank.peers_.size(); ++index) {
        const RankState::Peer& peer = rank.peers_[index];
        rank.peer_index_[raw(peer.rank)] = index;
        rank.halves_ += peer.incoming.waiting().size() + peer.outgoing.waiting().size();
      }
    }
  }

  static void carry(stored::Rank::Builder node, RankState* rank) { carry(node, *rank); }
  static void carry(stored::Rank::Reader node, MovedRank& moved) {
    moved.state = std::make_unique<RankState>(WorldRank{node.getRank()});
    carry(node, *moved.state);
  }

  static void carry(auto node, CollectiveEntry& entry) {
    VALUE(Comm, entry.operation.comm);
    VALUE(Sequence, entry.operation.sequence);
    VALUE(Begin, entry.arrival.begin);
    VALUE(End, entry.arrival.end);
    VALUE(Rank, entry.arrival.rank);
    VALUE(Member, entry.arrival.member);
    VALUE(Flags, entry.arrival.flags);
    VALUE(Site, entry.site);
    VALUE(WaitsFrom, entry.waits_from);
    VALUE(Size, entry.size);
    VALUE(Role, entry.role);
    VALUE(IsRoot, entry.is_root);
    VALUE(HasAllRanks, entry.has_all_ranks);
    VALUE(Thread, entry.thread);
  }

  static void carry(auto node, Ledger& ledger) {
    KEYED(ByRank, ledger.by_rank);
    KEYED(BySite, ledger.by_site);
    VALUE(Analysed, ledger.analysed);
    PART(Matched, ledger.matched);
    PART(Losses, ledger.losses);
    VALUE(BlameBytes, ledger.blame_bytes);
  }

  static void carry(auto node, Root& root) {
    VALUE(Path, root.path);
    VALUE(Location, root.location);
    VALUE(Share, root.share);
  }

  static void carry(auto node, RootCauses& root_causes) {
    std::vector<Location> others = root_causes.locations.others();
    LIST(Roots, root_causes.roots);
    NUMBERS(OtherLocations, others);
    VALUE(PathBooked, root_causes.path_booked);
    if constexpr (!stored::kStores<decltype(node)>) {
      root_causes.locations = Locations(static_cast<std::uint32_t>(root_causes.roots.size() - others.size()));
      for (const Location location : others) root_causes.locations.add(location);
    }
  }

  template <class Contents>
    requires std::same_as<Contents, SavedShard> || std::same_as<Contents, Shard::Contents>
  static void carry(auto node, Contents& shard) {
    LIST(Ranks, shard.ranks);
    LIST(Entries, shard.entries);
    PART(Ledger, shard.ledger);
    PART(RootCauses, shard.root_causes);
  }

  static void carry(stored::Shard::Builder node, Shard& shard) {
    Shard::Contents contents = shard.contents();
    carry(node, contents);
  }

  static void carry_part(auto node, auto& jobs, auto& shards) {
    KEYED(Jobs, jobs);
    KEYED(Shards, shards);
  }
};

}  // namespace waitline
