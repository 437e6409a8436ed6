#include "daemon/storage/trace_parts.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <cstring>
#include <fstream>

#include "core/text.hpp"
#include "daemon/storage/report_output.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr std::size_t kTraceBufferBytes = 1U << 20U;
/// A part gets this extension once it is whole.
constexpr const char* kWholePart = ".whole";

std::string part_prefix(JobKey job) { return fmt::format("{:016x}-", raw(job)); }

}  // namespace

TraceParts::TraceParts(const std::string& trace) {
  namespace fs = std::filesystem;
  if (trace.empty()) return;
  folder_ = (trace != "-" && is_replaceable(trace) ? fs::absolute(trace).parent_path() : fs::temp_directory_path()) /
            ".waitline-parts-XXXXXX";
  if (mkdtemp(folder_.data()) == nullptr) fail_on_file("write", folder_, errno);
}

TraceParts::~TraceParts() {
  if (std::error_code ignored; !folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

TraceSpool::Spooled& TraceSpool::part_of(JobKey job) {
  if (const auto known = parts_.find(job); known != parts_.end()) return known->second;
  const std::uint64_t seed = random_id();
  const std::filesystem::path name = folder_ / (part_prefix(job) + std::to_string(seed));
  FileDescriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return parts_.emplace(job, Spooled{perfetto::Part(seed), name, std::move(file)}).first->second;
}

void TraceSpool::write(Spooled& part, std::size_t least_bytes) {
  if (part.packets.bytes.size() < least_bytes) return;
  if (part.file && !write_all(part.file, part.packets.bytes)) {
    spdlog::error("the trace is given up, and the job and its analysis go on: {}", std::strerror(errno));
    // The job may need the room.
    std::ignore = ftruncate(part.file.get(), 0);
    part.file = {};
  }
  part.packets.bytes.clear();
}

void TraceSpool::take(JobKey job, WorldRank rank, std::uint64_t /*first_position*/, std::span<const Event> events) {
  Spooled& part = part_of(job);
  part.packets.add_events(rank, events);
  write(part, kTraceBufferBytes);
}

void TraceSpool::take_results(JobKey job, std::span<const Located<Wait>> waits, std::span<const Delivery> messages) {
  if (waits.empty() && messages.empty()) return;
  Spooled& part = part_of(job);
  for (const auto& [waiter, wait] : waits)
    part.packets.add_wait(waiter, wait.begin, wait.length, wait.metric, rank_of(wait.culprit));
  for (const Delivery& one : messages)
    part.packets.add_message(one.sender, one.sent, one.receiver, one.received, one.bytes);
  write(part, kTraceBufferBytes);
}

void TraceSpool::close(JobKey job) {
  const auto part = parts_.extract(job);
  if (!part) return;
  write(part.mapped(), 0);
  if (part.mapped().file) std::rename(part.mapped().name.c_str(), (part.mapped().name.string() + kWholePart).c_str());
}

void write_trace(const std::filesystem::path& parts, const JobReport& report, const std::string& name) {
  std::vector<std::filesystem::path> files;
  for_each_entry(parts, [&](const std::filesystem::path& file) {
    if (file.filename().native().starts_with(part_prefix(report.job.key))) files.push_back(file);
  });
  if ((files.empty() && report.analysed > 0) ||
      std::ranges::any_of(files, [](const auto& file) { return file.extension() != kWholePart; }))
    throw std::runtime_error("cannot write " + printable(name) + ": its events could not all be stored as the job ran");
  const bool is_drafted = name != "-" && is_replaceable(name);
  const std::filesystem::path draft = is_drafted ? (parts / "draft").string() : name == "-" ? "/dev/stdout" : name;
  std::ofstream out(draft, std::ios::binary | (name == "-" ? std::ios::app : std::ios::trunc));
  out << perfetto::head_of(report);
  for (const std::filesystem::path& file : files) {
    if (std::filesystem::file_size(file) > 0) out << std::ifstream(file, std::ios::binary).rdbuf();
    std::filesystem::remove(file);
  }
  out.close();
  if (struct stat old{}; is_drafted && stat(name.c_str(), &old) == 0) chmod(draft.c_str(), old.st_mode & 0666U);
  if (!out || (is_drafted && std::rename(draft.c_str(), name.c_str()) != 0)) fail_on_file("write", name, errno);
}

}  // namespace waitline
