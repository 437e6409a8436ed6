#include <capnp/message.h>
#include <capnp/serialize.h>

#include "wire/codec/codec.hpp"
#include "wire/codec/course_codec.hpp"
#include "wire/codec/event_codec.hpp"
#include "wire/codec/kernel_codec.hpp"

namespace waitline {
namespace {

template <class Clock>
std::int64_t count(std::chrono::time_point<Clock, Duration> time) {
  return time.time_since_epoch().count();
}

template <class Container>
unsigned length(const Container& container) {
  return static_cast<unsigned>(container.size());
}

template <class Fill>
std::string frame(Fill fill, std::size_t expected_words = 0) {
  constexpr unsigned kSpareWords = 64;
  capnp::MallocMessageBuilder message(static_cast<unsigned>(expected_words) + kSpareWords);
  fill(message.initRoot<schema::Frame>());
  std::string bytes(kFrameMagic);
  bytes += {static_cast<char>(kWireVersion & 0xffU), static_cast<char>(kWireVersion >> 8U)};
  bytes.resize(kFramePrefixBytes + capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word));
  kj::ArrayOutputStream body(
      {reinterpret_cast<kj::byte*>(&bytes[kFramePrefixBytes]), bytes.size() - kFramePrefixBytes});
  capnp::writeMessage(body, message);
  return bytes;
}

void put(schema::PlanStamp::Builder out, const PlanStamp& stamp) {
  out.setInstance(stamp.instance);
  out.setEpoch(stamp.epoch);
}

void put(capnp::List<capnp::Text>::Builder out, const std::vector<std::string>& texts) {
  for (unsigned index = 0; index < texts.size(); ++index) out.set(index, texts[index]);
}

void put(schema::Placement::Builder out, const Placement& placement) {
  out.setThreads(placement.threads);
  out.setRanks(placement.ranks);
  out.setCpus(placement.cpus);
  out.setFreeCpus(placement.free_cpus);
  out.setLauncher(raw(placement.launcher));
  out.setLibrary(raw(placement.library));
  out.setAreAllShort(placement.are_all_short);
  out.setNeighbours(raw(placement.neighbours));
}

void put(schema::RankStatus::Builder out, const RankStatus& status) {
  out.setObserved(count(status.observed));
  out.setBegan(count(status.began));
  out.setFrom(count(status.from));
  out.setUntil(count(status.until));
  out.setInMpi(status.in_mpi.count());
  out.setInDistributed(status.in_distributed.count());
  out.setStolen(status.stolen.count());
  out.setYardsticks(status.yardsticks.count());
  out.setYardstickCount(status.yardstick_count);
  out.setPeakMemory(status.peak_memory);
  out.setDropped(status.dropped);
  out.setFinalized(status.finalized);
  out.setEnded(status.ended);
  out.setLag(status.lag.count());
  out.setQueued(status.queued.count());
  out.setBlocked(status.blocked.count());
  out.setThreads(status.threads);
  out.setRead(status.read);
  out.setWritten(status.written);
  if (status.placement.is_crowded() || status.placement.are_all_short || status.placement.neighbours != kNoSite)
    put(out.initPlacement(), status.placement);
}

void put(schema::Holdup::Builder out, const Holdup& holdup) {
  out.setKind(raw(holdup.kind));
  out.setSite(raw(holdup.site));
  out.setLost(holdup.lost.count());
  out.setIfSpread(holdup.if_spread.count());
  out.setIfRemoved(holdup.if_removed.count());
  out.setHint(raw(holdup.circumstances.hint));
  out.setWorkers(holdup.circumstances.workers);
  out.setEnough(holdup.circumstances.enough);
  out.setProgram(holdup.circumstances.program);
  out.setCommand(holdup.circumstances.command);
  out.setNextStage(raw(holdup.next_stage));
  put(out.initPlacement(), holdup.placement);
}

void put(schema::OwnLoss::Builder out, const OwnLoss& loss) {
  out.setMetric(raw(loss.metric));
  out.setTime(loss.time.count());
  out.setSite(raw(loss.site));
  out.setCount(loss.count);
  out.setBehindLocks(loss.behind_locks.count());
  out.setGroup(loss.group);
}

void put(schema::Copy::Builder out, const Copy& copy) {
  out.setFrom(raw(copy.from));
  out.setTo(raw(copy.to));
  out.setPosition(copy.position);
  out.setChannel(copy.channel);
  out.setSum(copy.sum);
  out.setBytes(copy.bytes);
  out.setEntered(count(copy.entered));
  out.setRecorded(count(copy.recorded));
  out.setRequest(copy.request);
  out.setKind(raw(copy.kind));
}

void put(schema::Site::Builder out, const Site& site) {
  out.setId(raw(site.id));
  out.setParent(raw(site.parent));
  out.setName(site.name);
  out.setFile(site.file);
  out.setLine(site.line);
  out.setKind(raw(site.kind));
}

void put(schema::Sample::Builder out, const Sample& sample) {
  out.setOrigin(raw(sample.origin));
  out.setPlace(raw(sample.place));
  out.setTime(sample.time.count());
  out.setBlocked(sample.blocked);
  out.setThread(sample.thread);
  out.setTraits(sample.traits);
  out.setCauseOf(raw(sample.cause_of));
  out.setWorker(sample.worker);
}

void put(schema::Gauge::Builder out, const Gauge& gauge) {
  out.setWhat(raw(gauge.what));
  out.setValue(gauge.value);
}

void put(capnp::List<std::uint32_t>::Builder out, const std::vector<WorldRank>& ranks) {
  for (unsigned index = 0; index < out.size(); ++index) out.set(index, raw(ranks[index]));
}

void put(schema::Note::Builder out, const Note& note) {
  out.setKind(raw(note.kind));
  put(out.initRanks(length(note.ranks)), note.ranks);
  out.setCount(note.count);
  out.setTime(note.time.count());
  out.setSubject(note.subject);
}

void put(schema::Member::Builder out, const Member& member) {
  out.setKind(raw(member.kind));
  out.setName(member.name);
  out.setId(member.id);
  out.setAlive(member.alive.count());
  out.setRunning(member.running.count());
}

void put(schema::Need::Builder out, const Need& need) {
  out.setKind(raw(need.kind));
  out.setChannelOrComm(need.channel_or_comm);
  out.setPeerOrSequence(need.peer_or_sequence);
  out.setMembers(need.members);
}

void put(schema::Envelope::Builder out, const Envelope& envelope) {
  out.setComm(envelope.comm);
  out.setTag(envelope.tag);
  out.setPeer(raw(envelope.peer));
}

void put(schema::Position::Builder out, const Position& position) {
  out.setComm(position.comm);
  out.setCompleted(position.completed);
}

void put(schema::OpenCall::Builder out, const OpenCall& call);
void put(schema::Run::Builder out, const Run& run);

template <class ListBuilder, class Value>
void put_all(ListBuilder out, const std::vector<Value>& values) {
  for (unsigned index = 0; index < values.size(); ++index) put(out[index], values[index]);
}

void put(schema::OpenCall::Builder out, const OpenCall& call) {
  out.setSite(raw(call.site));
  out.setRole(raw(call.role));
  out.setThread(call.thread);
  out.setSince(count(call.since));
  put_all(out.initNeeds(length(call.needs)), call.needs);
}

void put(schema::Activity::Builder out, const Activity& activity) {
  out.setSince(count(activity.since));
  out.setOrigin(raw(activity.origin));
  put_all(out.initCalls(length(activity.calls)), activity.calls);
  out.setOthers(raw(activity.others));
  put_all(out.initPosted(length(activity.posted)), activity.posted);
  put_all(out.initPositions(length(activity.positions)), activity.positions);
  out.setVanishedWorker(activity.vanished_worker);
  if (activity.polls) put(out.initPolls(), *activity.polls);
  out.setNaps(activity.naps);
}

void put(schema::Run::Builder out, const Run& run) {
  out.setRank(raw(run.rank));
  out.setFirstPosition(run.first_position);
  out.setFollowsPause(run.follows_pause);
  out.setEventCount(length(run.events));
  if (run.status) put(out.initStatus(), *run.status);
  if (!run.samples.empty()) put_all(out.initSamples(length(run.samples)), run.samples);
  if (!run.own_losses.empty()) put_all(out.initOwnLosses(length(run.own_losses)), run.own_losses);
  if (!run.gauges.empty()) put_all(out.initGauges(length(run.gauges)), run.gauges);
  if (!run.holdups.empty()) put_all(out.initHoldups(length(run.holdups)), run.holdups);
  if (run.activity) put(out.initActivity(), *run.activity);
  if (!run.kernel.empty()) put_update(out.initKernel(), run.kernel.front());
}

std::size_t words_of(const Batch& batch) {
  std::size_t words = batch.copies.size() * capnp::sizeInWords<schema::Copy>();
  for (const Run& run : batch.runs) {
    words += capnp::sizeInWords<schema::Run>() + capnp::sizeInWords<schema::RankStatus>() + 1 +
             run.samples.size() * capnp::sizeInWords<schema::Sample>() +
             run.own_losses.size() * capnp::sizeInWords<schema::OwnLoss>();
  }
  return words;
}

}  // namespace

std::string encode(const Ping& ping) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initPing();
    out.setSent(count(ping.sent));
    out.setNode(ping.node);
    out.setPost(ping.post);
  });
}

std::string encode(const Pong& pong) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initPong();
    out.setSent(count(pong.sent));
    out.setAnswered(count(pong.answered));
    out.setInstance(pong.instance);
  });
}

std::string encode(const Announcement& announcement) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initAnnouncement();
    out.setJob(raw(announcement.job.key));
    out.setId(announcement.job.id);
    out.setProgram(announcement.job.program);
    out.setUser(announcement.job.user);
    out.setSize(announcement.job.ranks);
    out.setSource(raw(announcement.source));
    out.setNode(announcement.node);
    put(out.initRanks(length(announcement.ranks)), announcement.ranks);
    put(out.initKnownPlan(), announcement.known_plan);
    out.setClockUncertainty(announcement.clock_uncertainty.value_or(-1ns).count());
    out.setClosed(announcement.closed);
    out.setKind(raw(announcement.job.kind));
    put_all(out.initNotes(length(announcement.notes)), announcement.notes);
    out.setSamplingProblem(announcement.sampling_problem);
    put_all(out.initMembers(length(announcement.members)), announcement.members);
    out.setPost(announcement.post);
    put_course(out.initCourse(), announcement.course);
    out.setCost(announcement.cost);
    out.setName(announcement.job.name);
    out.setSlurmJob(announcement.job.slurm.job);
    out.setSlurmStep(announcement.job.slurm.step);
    out.setSlurmArrayTask(announcement.job.slurm.array_task);
    out.setSlurmRestarts(announcement.job.slurm.restarts);
  });
}

std::string encode(const PlanNotice& notice) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initPlanNotice();
    out.setJob(raw(notice.plan.job));
    put(out.initStamp(), notice.plan.stamp);
    auto owners = out.initOwners(length(notice.plan.owners));
    for (unsigned rank = 0; rank < owners.size(); ++rank) {
      owners.set(rank, static_cast<std::uint16_t>(notice.plan.owners[rank]));
    }
    put(out.initEndpoints(length(notice.endpoints)), notice.endpoints);
  });
}

std::string encode(const Batch& batch) {
  EventCodec codec;
  std::string events;
  for (const Run& run : batch.runs) codec.pack(run.events, events);
  const auto fill = [&](schema::Frame::Builder root) {
    auto out = root.initBatch();
    out.setJob(raw(batch.job));
    out.setSource(raw(batch.source));
    put(out.initStamp(), batch.stamp);
    out.setNumber(batch.number);
    out.setPrevious(batch.previous);
    put_all(out.initRuns(length(batch.runs)), batch.runs);
    put_all(out.initCopies(length(batch.copies)), batch.copies);
    put_all(out.initSites(length(batch.sites)), batch.sites);
    out.setEvents({reinterpret_cast<const kj::byte*>(events.data()), events.size()});
  };
  return frame(fill, words_of(batch) + events.size() / sizeof(capnp::word));
}

std::string encode(const Acknowledgement& acknowledgement) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initAcknowledgement();
    out.setJob(raw(acknowledgement.job));
    put(out.initStamp(), acknowledgement.stamp);
    out.setNumber(acknowledgement.number);
    out.setKept(acknowledgement.kept);
  });
}

std::string encode(const Query& query) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initQuery();
    out.setId(query.id);
    out.setUser(query.user);
    out.setRequest(query.request);
  });
}

std::string encode(const Answer& answer) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initAnswer();
    out.setId(answer.id);
    out.setStatus(answer.status);
    out.setBody({reinterpret_cast<const kj::byte*>(answer.body.data()), answer.body.size()});
  });
}

std::string encode(const PauseNotice& notice) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initPauseNotice();
    out.setJob(raw(notice.job));
    out.setFrom(notice.pause.from.time_since_epoch().count());
    out.setUntil(notice.pause.until.time_since_epoch().count());
  });
}

std::string encode(const Farewell& farewell) {
  return frame([&](schema::Frame::Builder root) {
    auto out = root.initFarewell();
    out.setJob(raw(farewell.job));
    out.setReason(farewell.reason);
    out.setKeyIsTaken(farewell.key_is_taken);
  });
}

}  // namespace waitline
