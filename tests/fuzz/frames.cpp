#include "agg/runtime/checkpoints/checkpoint_file.hpp"
#include "exporters/http/routes.hpp"
#include "exporters/text/text_report.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/random_job.hpp"
#include "wire/codec/codec.hpp"

namespace waitline::test {
namespace {

constexpr std::uint32_t kFuzzedRanks = 3;

Course eventful_course() {
  return {.steps = {{{JobTime{1s}, 1}, {JobTime{2s}, 90}, {JobTime{9s}, 99}}, 500},
          .memory = {80, 90, 100, "limit"},
          .peak_cores = 2,
          .allocation = {4, 100, JobTime{1s}, JobTime{30s}},
          .files = {{"out.*", 2s, 5, 50}},
          .growth = Growth{WorldRank{1}, 5, 5},
          .death = Death{WorldRank{1}, JobTime{9s}, Death::Cause::kSignal, 11},
          .gpus = {.used = 1, .unused = 1}};
}

void deliver_frames(Cluster& cluster, std::string_view input) {
  for (std::uint64_t number = 1; !input.empty(); ++number) {
    const auto length = take<std::uint16_t>(input);
    const std::string_view frame = input.substr(0, length);
    input.remove_prefix(frame.size());
    Message message = decode(frame);
    if (number == 1 && !std::holds_alternative<Announcement>(message)) cluster.open(kFuzzedRanks);
    if (auto* batch = std::get_if<Batch>(&message); batch != nullptr && cluster.coordinator.plan(kJob) != nullptr) {
      *batch = {kJob,
                {},
                cluster.coordinator.plan(kJob)->stamp,
                number,
                0,
                std::move(batch->runs),
                std::move(batch->copies),
                std::move(batch->sites)};
      cluster.aggregators.front().accept(*batch);
    } else if (const auto* announcement = std::get_if<Announcement>(&message);
               announcement != nullptr && announcement->job.ranks < 100) {
      cluster.coordinator.hear(*announcement, cluster.now);
    }
    if (number < 12) cluster.step(500ms);
  }
}

}  // namespace

void finish_and_export(Cluster& cluster, std::size_t choice) {
  if (choice % 8 == 0) respond(cluster.coordinator.snapshot(), "/top");
  cluster.coordinator.stop();
  cluster.step();
  const Snapshot snapshot = cluster.coordinator.snapshot();
  for (const JobReport& report : snapshot.reports()) {
    if (choice % 8 == 1) text_report(report);
  }
  if (choice % 8 == 2) respond(snapshot, "/metrics");
  if (choice % 8 == 3) respond(snapshot, "/api/v1/jobs/job");
}

void fuzz_frames(std::string_view input) {
  Cluster cluster({.instance = 1, .budget = 0.02});
  cluster.packs_mail = false;
  deliver_frames(cluster, input);
  finish_and_export(cluster, input.size());
}

std::string seed_of_frames(int seed) {
  std::string input;
  const auto add = [&](const std::string& frame) {
    input += std::string{static_cast<char>(frame.size()), static_cast<char>(frame.size() >> 8U)} + frame;
  };
  add(encode(Announcement{
      .job = {.key = kJob, .id = "job", .ranks = kFuzzedRanks, .kind = seed == 0 ? JobKind::kKernel : JobKind::kMpi},
      .node = "node",
      .ranks = {WorldRank{1}},
      .notes = {{.subject = "note"}},
      .course = seed % 4 == 3 ? eventful_course() : Course{},
      .cost = seed == 4 ? 0.5 : 0}));
  if (seed == 2) add(encode(PauseNotice{kJob, {JobTime{1s}, JobTime{2s}}}));
  if (seed == 1) add(encode(PlanNotice{{kJob, {}, block_owners(kFuzzedRanks, 1)}, {""}}));
  Dice dice(seed);
  const Timeline job = random_job(dice, kFuzzedRanks, 3);
  const Site function = Site::make(kNoSite, "main", "a.c", 4, SiteKind::kFunction);
  const Site line = Site::make(function.id, "", "a.c", 5, SiteKind::kLine);
  Batch batch{.copies = {{.from = WorldRank{1}}}, .sites = {function, line}};
  for (const JobTime now : {JobTime{2s}, JobTime{5s}, JobTime{20s}}) {
    for (std::uint32_t rank = 0; rank < kFuzzedRanks; ++rank) {
      const OpenCall call{line.id,
                          Role::kWaitingReceive,
                          0,
                          JobTime{2s},
                          {{seed % 2 == 0 ? Awaits::kSender : Awaits::kMembers, 1, (rank + 1) % kFuzzedRanks, 3}}};
      batch.runs.push_back({WorldRank{rank},
                            0,
                            now == JobTime{2s} ? job.rank(rank).events : std::vector<Event>{},
                            RankStatus{now, {}, {}, now, 1s},
                            {{after(line.id), line.id, 1s}},
                            Activity{JobTime{2s}, line.id, {call}, OtherCallers::kNone, {{1, 1, {}}}, {{1, 1}}}});
    }
    batch.runs[0].gauges = {{GaugeKind::kMemory, 9}, {GaugeKind::kMemoryLimit, 9}};
    if (seed == 0)
      batch.runs[0].kernel = {{{.stack = {{"f", "a.py", 1, 2}}}, {{.number = 1, .time = 9s, .hot = {{{"f"}, 1s}}}}}};
    add(encode(std::exchange(batch, {})));
  }
  return input;
}

void fuzz_checkpoints(std::string_view input) {
  const auto survives = [](const auto& open) {
    try {
      open();
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): refusing it is right
    }
  };
  survives([&] { open_checkpoint(std::string(input)); });
  survives([&] { open_checkpoint(seal_checkpoint(1, input)); });
  for (const std::uint32_t version : {1, 2}) survives([&] { load_part(input, version); });
}

std::string whole_report(int seed) {
  Cluster cluster({.instance = 1});
  deliver_frames(cluster, seed_of_frames(seed));
  return respond(cluster.coordinator.snapshot(), "/api/v1/jobs/job").body;
}

std::string seed_of_checkpoints(int seed) {
  Cluster cluster({.instance = 1});
  const std::string frames = seed_of_frames(seed);
  deliver_frames(cluster, std::string_view(frames).substr(0, frames.size() * (1 + seed % 3) / 3));
  return store_part(cluster.coordinator.records(), cluster.aggregators.front());
}

}  // namespace waitline::test
