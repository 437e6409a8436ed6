#include "agg/runtime/checkpoints/checkpoint_file.hpp"
#include "exporters/http/routes.hpp"
#include "exporters/text/text_report.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/random_job.hpp"
#include "wire/codec/codec.hpp"

namespace waitline::test {
namespace {

constexpr std::uint32_t kFuzzedRanks = 3;

void deliver_frames(Cluster& cluster, std::string_view input) {
  cluster.open(kFuzzedRanks);
  for (std::uint64_t number = 1; !input.empty(); ++number) {
    const auto length = take<std::uint16_t>(input);
    const std::string_view frame = input.substr(0, length);
    input.remove_prefix(frame.size());
    Message message = decode(frame);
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
    } else if (const auto* update = std::get_if<KernelUpdate>(&message)) {
      cluster.coordinator.hear(*update);
    }
    if (number < 12) cluster.step(500ms);
  }
}

}  // namespace

void finish_and_export(Cluster& cluster) {
  respond(cluster.coordinator, "/top");
  text_report(cluster.finish());
  for (const char* path : {"/metrics", "/api/v1/jobs/job"}) respond(cluster.coordinator, path);
}

void fuzz_frames(std::string_view input) {
  Cluster cluster({.instance = 1});
  deliver_frames(cluster, input);
  finish_and_export(cluster);
}

std::string seed_of_frames(int seed) {
  std::string input;
  const auto add = [&](const std::string& frame) {
    input += std::string{static_cast<char>(frame.size()), static_cast<char>(frame.size() >> 8U)} + frame;
  };
  add(encode(Announcement{.job = {.key = kJob, .id = "job", .ranks = kFuzzedRanks},
                          .node = "node",
                          .ranks = {WorldRank{1}},
                          .notes = {"note"}}));
  if (seed == 0)
    add(encode(KernelUpdate{
        kJob, {.stack = {{"f", "a.py", 1, 2}}, .memory_limit = 9}, {{.number = 1, .time = 9s, .hot = {{{"f"}, 1s}}}}}));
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
    add(encode(std::exchange(batch, {})));
  }
  return input;
}

void fuzz_checkpoints(std::string_view input) {
  for (const std::string& file : {std::string(input), seal_checkpoint(1, input)}) {
    try {
      open_checkpoint(file);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): refusing it is right
    }
  }
}

std::string seed_of_checkpoints(int seed) {
  Cluster cluster({.instance = 1});
  const std::string frames = seed_of_frames(seed);
  deliver_frames(cluster, std::string_view(frames).substr(0, frames.size() * (1 + seed % 3) / 3));
  return pack_part(cluster.coordinator.records(), cluster.aggregators.front());
}

}  // namespace waitline::test
