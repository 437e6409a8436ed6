#include "daemon/storage/archives/event_spool.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "daemon/storage/archives/assembly.hpp"
#include "daemon/storage/archives/event_blocks.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostWaitingEvents = 1U << 17U;

}  // namespace

void EventSpool::take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) {
  Part& part = parts_[job];
  if (!part.failure.empty()) return;
  if (part.name.empty()) part.name = PartSet{folder_, job}.new_file();
  Run& run = part.runs[rank];
  if (!run.events.empty() && run.first_position + run.events.size() != first_position)
    append_block(part.blocks, rank, run.first_position, std::exchange(run.events, {}));
  if (run.events.empty()) run.first_position = first_position;
  run.events.insert(run.events.end(), events.begin(), events.end());
  waiting_events_ += events.size();
  if (waiting_events_ > kMostWaitingEvents) flush();
}

void EventSpool::write(Part& part) {
  for (const auto& [rank, run] : std::exchange(part.runs, {}))
    append_block(part.blocks, rank, run.first_position, run.events);
  if (part.blocks.empty()) return;
  try {
    if (!part.file) part.file = FileDescriptor(open(part.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (const std::string blocks = std::exchange(part.blocks, {}); !part.file || !write_all(part.file, blocks))
      fail_on_file("write", part.name, errno);
  } catch (const std::system_error& error) {
    part.failure = error.what();
    spdlog::error("{}; the archive stops here, and the job and its analysis go on", part.failure);
  }
}

void EventSpool::flush() {
  for (auto& [job, part] : parts_) write(part);
  waiting_events_ = 0;
}

std::string EventSpool::close(JobKey job) {
  const auto part = parts_.extract(job);
  if (!part) return "";
  write(part.mapped());
  return part.mapped().failure;
}

}  // namespace waitline
