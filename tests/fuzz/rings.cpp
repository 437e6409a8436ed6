#include "collectors/node/kernel/watched_kernel.hpp"
#include "collectors/node/watched_rank.hpp"
#include "os/system.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/random_job.hpp"
#include "wire/codec/codec.hpp"
#include "wire/ring/handover.hpp"

namespace waitline::test {
namespace {

constexpr std::uint32_t kFuzzedRecords = 128;
/// Reading a real process takes most of a run's time, and the ring has little say in it.
constexpr pid_t kNoProcess = std::numeric_limits<pid_t>::max();

/// Eight bytes near the beginning of one of the header's parts.
struct Patch {
  std::uint8_t part;
  std::uint8_t word;
  std::array<char, 8> bytes;
};

void fill(ring::Header& header, std::string_view input) {
  header.identity = {ring::kMagic, ring::kVersion, kFuzzedRecords, kJob, WorldRank{0}, 3, Ticks{1}, Ticks{2}};
  header.listening = true;
  header.thread_count = header.module_count = header.path_count = 2;
  header.paths[0] = {.call = 1, .depth = 1};
  const std::array<void*, 12> parts{&header,
                                    &header.head,
                                    &header.finalize_enter,
                                    &header.memo,
                                    header.call_names.data(),
                                    header.threads.data(),
                                    &header.threads[1],
                                    header.modules.data(),
                                    header.paths.data(),
                                    header.module_marks.data(),
                                    &header.team,
                                    header.team.constructs.data()};
  std::vector<Patch> patches(take<std::uint8_t>(input) % 32);
  for (Patch& patch : patches) patch = take<Patch>(input);
  for (; header.head < kFuzzedRecords && !input.empty(); ++header.head)
    ring::records_of(header)[header.head] = take<ring::Record>(input);
  for (const Patch& patch : patches)
    std::memcpy(static_cast<char*>(parts.at(patch.part % parts.size())) + std::size_t{8} * patch.word,
                patch.bytes.data(), 8);
}

TickMaps clocks_for_fuzzing() {
  TickMap clock({Ticks{0}, NodeTime{}});
  clock.follow({Ticks{1000}, NodeTime{1000ns}}, JobTime{1s});
  return {clock, clock};
}

void watch_rank(ring::Reader reader, std::size_t choice) {
  const std::uint32_t ranks = reader.identity().ranks;
  TickMap resumed({});
  resumed.resume_from(reader.memo());
  resumed.follow({Ticks{1000}, NodeTime{1000ns}}, JobTime{1s});
  SiteNamer namer({});
  WatchedRank rank(std::move(reader), kNoProcess, namer, Tenure::kService);
  Cluster cluster({.instance = 1});
  cluster.packs_mail = false;
  cluster.open(ranks);
  const Pause pause = choice % 3 == 0 ? Pause{JobTime{1s + 1ms}, JobTime{1s + 5ms}} : Pause{};
  for (std::uint64_t number = 1; number < 3; ++number) {
    Message message = decode(encode(Batch{kJob,
                                          {},
                                          cluster.coordinator.plan(kJob)->stamp,
                                          number,
                                          0,
                                          {rank.drain(100, {resumed, resumed}, pause)},
                                          {},
                                          namer.take_new()}));
    // A frame that is refused would be sent for ever, and hold up the job's other ranks.
    if (const auto* bad = std::get_if<BadFrame>(&message)) throw std::logic_error(bad->detail);
    if (!cluster.aggregators.front().accept(std::get<Batch>(message))) throw std::logic_error("its batch is refused");
    cluster.step(500ms);
  }
  finish_and_export(cluster, choice);
}

void watch_kernel(ring::Reader reader, std::size_t /*choice*/) {
  static Network network;
  static Uplink uplink(network, "inproc://nobody", "node");
  static GpuMonitor gpus;
  Feed& feed = uplink.open({.key = kJob, .ranks = 1});
  WatchedKernel(feed, clocks_for_fuzzing(), gpus, std::move(reader), {.process = kNoProcess}).drain(node_now());
  uplink.close(feed.job().key);
}

}  // namespace

void fuzz_rings(std::string_view input) {
  FileDescriptor file;
  ring::Header* header = ring::create(kFuzzedRecords, file);
  fill(*header, input);
  munmap(header, ring::size_in_bytes(kFuzzedRecords));
  std::optional<ring::Reader> reader;
  try {
    reader.emplace(file.get());
  } catch (const std::runtime_error&) {
    return;
  }
  if (reader->identity().ranks < 100)
    (reader->identity().kind == JobKind::kKernel ? watch_kernel : watch_rank)(std::move(*reader), input.size() / 8);
}

std::string seed_of_rings(int seed) {
  const std::array patches{Patch{0, offsetof(ring::Identity, tick_source) / 8, {0, static_cast<char>(seed % 2)}},
                           Patch{5, 1, {2, 2, 0, 0, 1}}};
  std::string input = "\2" + std::string(reinterpret_cast<const char*>(patches.data()), sizeof patches);
  Dice dice(seed);
  const Timeline job = random_job(dice, 3, 2);
  for (const Event& event : job.rank(0).events) {
    ring::Record record;
    std::memcpy(static_cast<void*>(&record), &event, sizeof record);
    record.site = ring::PathIndex{seed % 2 == 0 ? ring::kMaxCalls : dice.below(6)};
    input.append(reinterpret_cast<const char*>(&record), sizeof record);
  }
  return input;
}

}  // namespace waitline::test
