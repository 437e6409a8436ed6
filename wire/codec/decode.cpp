#include <capnp/serialize.h>

#include <cmath>
#include <cstring>
#include <stdexcept>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "wire/codec/checked.hpp"
#include "wire/codec/codec.hpp"
#include "wire/codec/course_codec.hpp"
#include "wire/codec/event_codec.hpp"
#include "wire/codec/kernel_codec.hpp"

namespace waitline {
namespace {

using namespace checked;

std::string get(capnp::Text::Reader in) { return text(in); }

PlanStamp get(schema::PlanStamp::Reader in) { return {in.getInstance(), in.getEpoch()}; }

Placement get(schema::Placement::Reader in) {
  require(in.getLauncher() <= raw(kLastLauncher), "a launcher is unknown");
  require(in.getLibrary() <= raw(kLastThreadLibrary), "a library of threads is unknown");
  return {in.getThreads(),
          in.getRanks(),
          in.getCpus(),
          in.getFreeCpus(),
          Launcher{in.getLauncher()},
          ThreadLibrary{in.getLibrary()},
          in.getAreAllShort(),
          SiteId{in.getNeighbours()}};
}

Holdup get(schema::Holdup::Reader in) {
  require(is_holdup(LossKind{in.getKind()}) && in.getHint() <= raw(kLastHint), "a holdup is of an unknown kind");
  const auto bounded = [](std::int64_t time) { return std::min(span(time), kLongestSample); };
  return {LossKind{in.getKind()},
          SiteId{in.getSite()},
          bounded(in.getLost()),
          bounded(in.getIfSpread()),
          bounded(in.getIfRemoved()),
          {Hint{in.getHint()}, in.getWorkers(), in.getEnough(), get(in.getProgram()), get(in.getCommand())},
          SiteId{in.getNextStage()},
          get(in.getPlacement())};
}

OwnLoss get(schema::OwnLoss::Reader in) {
  const Metric metric{in.getMetric()};
  require(in.getMetric() < kMetrics.size() &&
              (info(metric).group == MetricGroup::kThreads || info(metric).group == MetricGroup::kSystem ||
               metric == Metric::kWaitDistributed),
          "a rank's own loss is of an unknown kind");
  const Duration time = std::min<Duration>(span(in.getTime()), 10'000h);
  return {metric, time, SiteId{in.getSite()}, in.getCount(), std::min(span(in.getBehindLocks()), time), in.getGroup()};
}

RankStatus get(schema::RankStatus::Reader in) {
  const RankStatus status{moment(in.getObserved()),
                          moment(in.getBegan()),
                          moment(in.getFrom()),
                          moment(in.getUntil()),
                          span(in.getInMpi()),
                          in.getDropped(),
                          in.getFinalized(),
                          in.getEnded(),
                          span(in.getLag()),
                          span(in.getQueued()),
                          span(in.getBlocked()),
                          std::max<std::uint32_t>(in.getThreads(), 1),
                          in.getRead(),
                          in.getWritten(),
                          get(in.getPlacement()),
                          span(in.getInDistributed()),
                          span(in.getStolen()),
                          span(in.getYardsticks()),
                          in.getYardstickCount(),
                          in.getPeakMemory()};
  require(status.began <= status.from && status.in_mpi + status.in_distributed <= status.span(),
          "a rank's times contradict each other");
  return status;
}

Copy get(schema::Copy::Reader in) {
  return {WorldRank{in.getFrom()},
          WorldRank{in.getTo()},
          in.getPosition(),
          in.getChannel(),
          in.getSum(),
          in.getBytes(),
          moment(in.getEntered()),
          moment(in.getRecorded()),
          in.getRequest(),
          EventKind{in.getKind()}};
}

Site get(schema::Site::Reader in) {
  require(in.getKind() <= raw(kLastSiteKind), "a site is of an unknown kind");
  return {SiteId{in.getId()}, SiteId{in.getParent()}, get(in.getName()),
          get(in.getFile()),  in.getLine(),           SiteKind{in.getKind()}};
}

Sample get(schema::Sample::Reader in) {
  require(in.getCauseOf() <= raw(kLastLossKind), "a sample's loss is of an unknown kind");
  return {SiteId{in.getOrigin()}, SiteId{in.getPlace()}, span(in.getTime()),        in.getBlocked(),
          in.getThread(),         in.getTraits(),        LossKind{in.getCauseOf()}, in.getWorker()};
}

Gauge get(schema::Gauge::Reader in) {
  constexpr double kLargest = 1e18;  // it must fit into 64 bits
  require(in.getWhat() < kGauges.size(), "a gauge is of an unknown kind");
  require(in.getValue() >= 0 && in.getValue() < kLargest, "a gauge is out of range");
  return {GaugeKind{in.getWhat()}, in.getValue()};
}

std::vector<WorldRank> get_ranks(capnp::List<std::uint32_t>::Reader in, std::uint32_t size) {
  std::vector<WorldRank> ranks;
  for (const std::uint32_t rank : in) {
    require(rank < size && (ranks.empty() || rank > raw(ranks.back())), "a node's ranks are out of range or order");
    ranks.push_back(WorldRank{rank});
  }
  return ranks;
}

Note get(schema::Note::Reader in) {
  require(in.getKind() <= raw(kLastNoteKind), "a note is of an unknown kind");
  return {NoteKind{in.getKind()}, get_ranks(in.getRanks(), kMaxRanks), in.getCount(), span(in.getTime()),
          get(in.getSubject())};
}

Member get(schema::Member::Reader in) {
  require(in.getKind() <= raw(kLastMemberKind), "a member is of an unknown kind");
  return {MemberKind{in.getKind()}, get(in.getName()), in.getId(), span(in.getAlive()), span(in.getRunning())};
}

Need get(schema::Need::Reader in) {
  return {std::min(Awaits{in.getKind()}, Awaits::kUnknown), in.getChannelOrComm(), in.getPeerOrSequence(),
          in.getMembers()};
}

Envelope get(schema::Envelope::Reader in) { return {in.getComm(), in.getTag(), WorldRank{in.getPeer()}}; }

Position get(schema::Position::Reader in) { return {in.getComm(), in.getCompleted()}; }

OpenCall get(schema::OpenCall::Reader in);

template <class ListReader>
auto get_all(ListReader in, std::size_t most) {
  require(in.size() <= most, "a list is too long");
  std::vector<decltype(get(in[0]))> values;
  values.reserve(in.size());
  for (const auto value : in) values.push_back(get(value));
  return values;
}

/// A list's elements may be declared to have no size, so its length alone must not decide what is allocated.
template <class Schema, class ListReader>
auto get_structs(ListReader in) {
  return get_all(in, in.size() == 0 ? 0 : in.totalSize().wordCount / capnp::sizeInWords<Schema>());
}

OpenCall get(schema::OpenCall::Reader in) {
  require(in.getRole() <= raw(kLastRole), "an open call is of an unknown kind");
  return {SiteId{in.getSite()}, Role{in.getRole()}, in.getThread(), moment(in.getSince()),
          get_structs<schema::Need>(in.getNeeds())};
}

Activity get(schema::Activity::Reader in) {
  return {moment(in.getSince()),
          SiteId{in.getOrigin()},
          get_structs<schema::OpenCall>(in.getCalls()),
          std::min(OtherCallers{in.getOthers()}, OtherCallers::kCertain),
          get_structs<schema::Envelope>(in.getPosted()),
          get_structs<schema::Position>(in.getPositions()),
          in.getVanishedWorker(),
          in.hasPolls() ? std::optional(get(in.getPolls())) : std::nullopt,
          in.getNaps()};
}

Run get(schema::Run::Reader in, std::vector<Event> events) {
  require(in.getFirstPosition() >> 62U == 0, "a position is out of range");
  Run run{WorldRank{in.getRank()}, in.getFirstPosition(), std::move(events)};
  run.follows_pause = in.getFollowsPause();
  if (in.hasStatus()) run.status = get(in.getStatus());
  if (in.hasSamples()) run.samples = get_structs<schema::Sample>(in.getSamples());
  if (in.hasOwnLosses()) run.own_losses = get_structs<schema::OwnLoss>(in.getOwnLosses());
  if (in.hasGauges()) run.gauges = get_all(in.getGauges(), kGauges.size());
  if (in.hasHoldups()) run.holdups = get_structs<schema::Holdup>(in.getHoldups());
  if (in.hasActivity()) run.activity = get(in.getActivity());
  if (in.hasKernel()) run.kernel.push_back(get_update(in.getKernel()));
  return run;
}

std::vector<Run> get_runs(schema::Batch::Reader batch) {
  const auto in = batch.getRuns();
  require(in.size() <= std::min<std::size_t>(kMaxRanks, in.totalSize().wordCount), "a list is too long");
  const auto packed = batch.getEvents().asChars();
  std::string_view bytes(packed.begin(), packed.size());
  EventCodec codec;
  std::vector<Run> runs;
  runs.reserve(in.size());
  std::size_t events = 0;
  for (const auto run : in) {
    require((events += run.getEventCount()) <= kMaxEventsPerFrame, "it has too many events");
    runs.push_back(get(run, codec.unpack(bytes, run.getEventCount())));
  }
  return runs;
}

Batch get(schema::Batch::Reader in) {
  return {JobKey{in.getJob()},
          SourceId{in.getSource()},
          get(in.getStamp()),
          in.getNumber(),
          in.getPrevious(),
          get_runs(in),
          get_structs<schema::Copy>(in.getCopies()),
          get_all(in.getSites(), kMaxSitesPerJob)};
}

Announcement get(schema::Announcement::Reader in) {
  Announcement announcement{
      .job = {JobKey{in.getJob()},
              get(in.getId()),
              get(in.getProgram()),
              get(in.getUser()),
              in.getSize(),
              get(in.getName()),
              {get(in.getSlurmJob()), get(in.getSlurmStep()), get(in.getSlurmArrayTask()), in.getSlurmRestarts()},
              JobKind{in.getKind()}},
      .source = SourceId{in.getSource()},
      .node = get(in.getNode()),
      .known_plan = get(in.getKnownPlan()),
      .clock_uncertainty = in.getClockUncertainty() < 0 ? std::nullopt : std::optional(span(in.getClockUncertainty())),
      .closed = in.getClosed(),
      .notes = get_all(in.getNotes(), kMaxNotes),
      .sampling_problem = get(in.getSamplingProblem()),
      .post = in.getPost(),
      .members = get_all(in.getMembers(), kMaxMembers),
      .course = get_course(in.getCourse(), in.getSize()),
      .cost = in.getCost()};
  require(announcement.cost >= 0 && std::isfinite(announcement.cost), "a job's cost is out of range");
  require(!announcement.job.id.empty(), "a job has no id");
  require(in.getSize() > 0 && in.getSize() <= kMaxRanks, "a job's size is out of range");
  require(announcement.job.kind <= kLastJobKind, "a job is of an unknown kind");
  announcement.ranks = get_ranks(in.getRanks(), in.getSize());

  return announcement;
}

PlanNotice get(schema::PlanNotice::Reader in) {
  PlanNotice notice{{JobKey{in.getJob()}, get(in.getStamp())}, get_all(in.getEndpoints(), kMaxAggregators)};
  require(in.getOwners().size() <= kMaxRanks, "a plan is too large");
  for (const std::uint16_t owner : in.getOwners()) {
    require(owner < notice.endpoints.size(), "a plan names an unknown aggregator");
    notice.plan.owners.push_back(AggregatorRank{owner});
  }
  return notice;
}

Message get(schema::Frame::Reader in) {
  switch (in.which()) {
    case schema::Frame::PING:
      require(in.hasPing(), "it is empty");
      return Ping{NodeTime{span(in.getPing().getSent())}, get(in.getPing().getNode()), in.getPing().getPost()};
    case schema::Frame::PONG:
      return Pong{NodeTime{span(in.getPong().getSent())}, moment(in.getPong().getAnswered()),
                  in.getPong().getInstance()};
    case schema::Frame::ANNOUNCEMENT:
      return get(in.getAnnouncement());
    case schema::Frame::PLAN_NOTICE:
      return get(in.getPlanNotice());
    case schema::Frame::BATCH:
      return get(in.getBatch());
    case schema::Frame::ACKNOWLEDGEMENT: {
      const auto acknowledgement = in.getAcknowledgement();
      return Acknowledgement{JobKey{acknowledgement.getJob()}, get(acknowledgement.getStamp()),
                             acknowledgement.getNumber(), acknowledgement.getKept()};
    }
    case schema::Frame::PAUSE_NOTICE: {
      const auto notice = in.getPauseNotice();
      return PauseNotice{JobKey{notice.getJob()},
                         {checked::moment(notice.getFrom()), checked::moment(notice.getUntil())}};
    }
    case schema::Frame::FAREWELL:
      return Farewell{JobKey{in.getFarewell().getJob()}, get(in.getFarewell().getReason()),
                      in.getFarewell().getKeyIsTaken()};
    case schema::Frame::QUERY:
      return Query{in.getQuery().getId(), get(in.getQuery().getUser()), get(in.getQuery().getRequest())};
    case schema::Frame::ANSWER: {
      const auto body = in.getAnswer().getBody().asChars();
      return Answer{in.getAnswer().getId(), in.getAnswer().getStatus(), {body.begin(), body.end()}};
    }
  }
  throw std::invalid_argument("it is of an unknown kind");
}

Message decode_body(std::string_view body) {
  require(body.size() % sizeof(capnp::word) == 0, "it is cut short");
  const std::size_t words = body.size() / sizeof(capnp::word);
  // ZeroMQ does not align small frames.
  std::vector<std::uint64_t> aligned;
  const void* data = body.data();
  if (reinterpret_cast<std::uintptr_t>(data) % sizeof(capnp::word) != 0 && words > 0) {
    aligned.resize(words);
    data = std::memcpy(aligned.data(), data, body.size());
  }
  capnp::FlatArrayMessageReader reader({static_cast<const capnp::word*>(data), words},
                                       {.traversalLimitInWords = 4 * words, .nestingLimit = 16});
  return get(reader.getRoot<schema::Frame>());
}

}  // namespace

Message decode(std::string_view frame) {
  using Cause = BadFrame::Cause;
  if (frame.size() > kMaxFrameBytes) {
    return BadFrame{Cause::kOversized, "it has " + counted(frame.size(), "byte") + ", and the limit is " +
                                           counted(kMaxFrameBytes, "byte")};
  }
  if (frame.size() < kFramePrefixBytes || !frame.starts_with(kFrameMagic)) {
    return BadFrame{Cause::kMalformed, "it is not a Waitline frame"};
  }
  const unsigned version = static_cast<unsigned char>(frame[6]) + 256U * static_cast<unsigned char>(frame[7]);
  if (version != kWireVersion) {
    return BadFrame{Cause::kWrongVersion, "it has wire version " + std::to_string(version) + ", and this program has " +
                                              std::to_string(kWireVersion) + "; use one release on all nodes"};
  }
  try {
    return decode_body(frame.substr(kFramePrefixBytes));
  } catch (const kj::Exception& error) {
    return BadFrame{Cause::kMalformed, printable(error.getDescription().cStr())};
  } catch (const std::invalid_argument& error) {
    return BadFrame{Cause::kMalformed, error.what()};
  }
}

}  // namespace waitline
