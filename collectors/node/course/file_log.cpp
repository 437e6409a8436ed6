#include "collectors/node/course/file_log.hpp"

#include <fmt/core.h>

#include "collectors/node/holdups/books.hpp"
#include "collectors/node/symbols/libraries.hpp"
#include "os/memory_map.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostFiles = 256;
constexpr std::size_t kMostSitesPerFile = 32;
constexpr std::size_t kMostProcesses = 256;
constexpr std::size_t kPathBytes = 240;
constexpr Duration kBetweenCounts = 250ms;
/// A process that has used a file this lately is likely to open another of its kind.
constexpr Duration kOfSameSeries = 1s;
/// The C library's own buffer has twice this. Below it, a call's fixed cost outweighs its copying.
constexpr std::uint64_t kSmallBytes = 2048;
/// A call that sleeps is one of many only at this rate. Else it waits for a slow device.
constexpr double kManyCallsASecond = 100;

using CallKind = FileCall::Kind;
constexpr auto kFileCalls = std::to_array<std::pair<std::string_view, CallKind>>({
    {"read", CallKind::kRead},
    {"pread", CallKind::kRead},
    {"write", CallKind::kWrite},
    {"pwrite", CallKind::kWrite},
    {"readv", CallKind::kFlush},
    {"writev", CallKind::kFlush},
    {"preadv", CallKind::kFlush},
    {"pwritev", CallKind::kFlush},
    {"fsync", CallKind::kFlush},
    {"fdatasync", CallKind::kFlush},
    {"ftruncate", CallKind::kFlush},
    {"fallocate", CallKind::kFlush},
    {"sendfile", CallKind::kFlush},
    {"copy_file_range", CallKind::kFlush},
    {"close", CallKind::kOnDescriptor},
    {"lseek", CallKind::kOnDescriptor},
    {"llseek", CallKind::kOnDescriptor},
    {"fstat", CallKind::kOnDescriptor},
    {"getdents", CallKind::kOnDescriptor},
    {"open", CallKind::kOpen},
    {"openat", CallKind::kOpen},
    {"creat", CallKind::kOpen},
    {"fstatat", CallKind::kOnName},
    {"stat", CallKind::kOnName},
    {"statx", CallKind::kOnName},
    {"unlink", CallKind::kOnName},
    {"unlinkat", CallKind::kOnName},
    {"rename", CallKind::kOnName},
    {"mkdir", CallKind::kOnName},
    {"access", CallKind::kOnName},
});

/// "__GI___libc_pread64_nocancel" is "pread".
std::string_view plain_call(std::string_view name) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "__"})
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  for (const std::string_view suffix : {"_nocancel", "_time64", "64"})
    name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
  return name;
}

/// Each run of digits in the file's own name becomes a star.
std::string pattern_of(const std::string& path) {
  const std::size_t name = path.rfind('/') + 1;
  std::string pattern = path.substr(0, name);
  for (std::size_t index = name; index < path.size(); ++index) {
    // An ending such as "h5" is a name.
    const bool is_number = std::isdigit(static_cast<unsigned char>(path[index])) != 0 &&
                           !(index + 1 == path.size() && path.ends_with(".h5"));
    if (!is_number || !pattern.ends_with('*')) pattern += is_number ? '*' : path[index];
  }
  return printable(pattern.size() > kPathBytes ? "..." + pattern.substr(pattern.size() - kPathBytes) : pattern);
}

/// The link's text needs no file system, which could hang. Empty once it is closed.
std::string target_of(pid_t process, const std::string& link) {
  std::error_code closed;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", process, link), closed);
}

bool is_file(const std::string& path) {
  return path.starts_with('/') && !path.starts_with("/proc/") && !path.starts_with("/sys/") &&
         !path.starts_with("/memfd:") && (!path.starts_with("/dev/") || path.starts_with("/dev/shm/"));
}

/// Empty if that is no longer known. A name is read a moment after its call, and so may be the next of its kind.
std::string path_of(pid_t process, const FileCall& call) {
  constexpr std::uint64_t kMostDescriptors = 1U << 20U;
  const auto [first, second, third] = call.arguments;
  if (!call.takes_name()) return target_of(process, fmt::format("fd/{}", static_cast<int>(first)));
  const bool has_folder = static_cast<int>(first) == AT_FDCWD || first < kMostDescriptors;
  const std::vector<char> bytes = read_memory(process, has_folder ? second : first, kPathBytes);
  const std::string name(bytes.begin(), std::ranges::find(bytes, '\0'));
  if (name.size() == bytes.size() || printable(name) != name) return "";
  const std::string folder = target_of(process, first < kMostDescriptors ? fmt::format("fd/{}", first) : "cwd");
  return name.empty() && first >= kMostDescriptors ? ""
         : name.empty()                            ? folder
                                                   : (std::filesystem::path(folder) / name).lexically_normal().string();
}

}  // namespace

std::optional<FileCall> FileCall::in(const Unwound& stack) {
  // Newer C libraries make a call through two helpers.
  constexpr std::size_t kFramesOfCall = 3;
  for (const CodeAddress& frame : std::span(stack.frames).first(std::min(stack.frames.size(), kFramesOfCall))) {
    if (!is_c_library(frame.module->path())) break;
    const std::string_view name = plain_call(frame.module->symbols().function_at(frame.address));
    const auto* known = std::ranges::find(kFileCalls, name, [](const auto& entry) { return entry.first; });
    if (known != kFileCalls.end()) return FileCall{known->second, stack.arguments};
  }
  return std::nullopt;
}

FileLog::File& FileLog::file_at(const std::string& path, SiteId site, Duration time) {
  const std::string name = files_.size() < kMostFiles || files_.contains(path) ? path : "(others)";
  File& file = files_[name];
  file.use.path = name;
  file.use.time += time;
  if (time > 0ns && (file.sites.size() < kMostSitesPerFile || file.sites.contains(site))) file.sites[site] += time;
  return file;
}

std::uint8_t FileLog::add(pid_t process, const FileCall& call, const Sample& sample, NodeTime now) {
  if (processes_.size() >= kMostProcesses && !processes_.contains(process)) processes_.clear();
  Process& own = processes_[process];
  if (own.counted == NodeTime{}) share_out(process, own, now);
  const std::string path = path_of(process, call);
  if (path.empty() ? own.last_path.empty() : !is_file(path)) return 0;
  // A file that is closed by now is most likely one of a series.
  if (!path.empty()) {
    std::string pattern = pattern_of(path);
    // By the time that a name is read, its memory may hold other text. A true one soon shows as a descriptor's too.
    const auto known = files_.find(pattern);
    const bool is_doubtful = call.kind == CallKind::kOpen && !sample.blocked &&
                             now < own.last_descriptor + kOfSameSeries &&
                             (known == files_.end() || !known->second.was_open);
    if (!is_doubtful) own.last_path = std::move(pattern);
  }
  File& file = file_at(own.last_path, sample.place, sample.time);
  if (!path.empty() && !call.takes_name()) std::tie(file.was_open, own.last_descriptor) = std::pair(true, now);
  if (!path.empty() && (call.kind != CallKind::kOpen || sample.blocked)) file.may_be_stale = false;
  const std::string& name = file.use.path;
  const bool moves_data = call.kind == CallKind::kRead || call.kind == CallKind::kWrite;
  if (moves_data) {
    Share& share = own.shares[{call.kind, name}];
    share = {share.seconds + seconds(sample.time),
             share.asked_for + seconds(sample.time) * static_cast<double>(call.arguments[2])};
  }
  const bool is_small =
      (moves_data ? call.arguments[2] < kSmallBytes : call.kind != CallKind::kFlush) &&
      (own.calls_a_second > kManyCallsASecond || (!sample.blocked && call.kind != CallKind::kOnDescriptor));
  if (is_small) last_small_ = name;
  return Sample::kInIo | (is_small ? Sample::kInSmallIo : 0);
}

void FileLog::share_out(pid_t id, Process& process, NodeTime now) {
  const std::string text = read_short(fmt::format("/proc/{}/io", id));
  const std::array counters{number_after(text, "syscr:"), number_after(text, "rchar:"), number_after(text, "syscw:"),
                            number_after(text, "wchar:")};
  const std::array before = std::exchange(process.counters, counters);
  const double passed = seconds(now - std::exchange(process.counted, now));
  const auto more = [&](std::size_t index) {
    return static_cast<double>(std::max<std::int64_t>(counters.at(index) - before.at(index), 0));
  };
  process.calls_a_second = passed > 0 ? (more(0) + more(2)) / passed : 0;
  std::map<CallKind, double> all;
  for (const auto& [key, share] : process.shares) all[key.first] += share.seconds;
  for (const auto& [key, share] : std::exchange(process.shares, {})) {
    if (share.seconds <= 0) continue;
    const bool writes = key.first == CallKind::kWrite;
    const double part = share.seconds / all[key.first];
    const double each = std::max(share.asked_for / share.seconds, 1.0);
    // A write moves what it was asked to, but a read may find less.
    const double calls = writes ? std::min(part * more(2), more(3) / each) : part * more(0);
    FileUse& use = file_at(key.second, kNoSite, 0ns).use;
    use.calls += static_cast<std::uint64_t>(std::llround(calls));
    use.bytes += static_cast<std::uint64_t>(std::min(calls * each, writes ? more(3) : part * more(1)));
  }
}

void FileLog::add_calls_of_mpi(Run& run, const std::function<bool(SiteId)>& is_on_file) {
  for (const Event& event : run.events) {
    if (event.thread != 0 || !event.has(kLastOfCall) || event.kind == EventKind::kGap || !is_on_file(event.site))
      continue;
    const Duration time = std::min(event.exit - event.enter, kLongestSample);
    merge(run.own_losses, {Metric::kInMpiFile, time});
    merge(run.samples,
          {.place = event.site, .time = time, .traits = Sample::kStandIn, .cause_of = LossKind::kFileCalls});
    file_at(kFilesOfMpi, event.site, time);
  }
}

void FileLog::book(Run& run, std::uint32_t threads, NodeTime now) {
  std::erase_if(processes_, [&](auto& entry) {
    return entry.second.shares.empty() && now > entry.second.counted + 4 * kBetweenCounts;
  });
  for (auto& [id, process] : processes_) {
    if (now >= process.counted + kBetweenCounts && !process.shares.empty()) share_out(id, process, now);
  }
  Books small;
  for (const Sample& sample : run.samples) {
    if (!sample.has(Sample::kInIo) || sample.thread == Sample::kOtherThread || sample.cause_of != LossKind::kNone)
      continue;
    if (!sample.blocked) merge(run.own_losses, {Metric::kInFileCalls, sample.time / threads});
    if (sample.has(Sample::kInSmallIo))
      small.add({.kind = LossKind::kSmallIo, .circumstances = {.command = last_small_}}, {1}, sample.place,
                sample.time / threads);
  }
  for (const Sample& cause : small.causes) merge(run.samples, cause);
  for (const Holdup& holdup : small.holdups) merge(run.holdups, holdup);
}

void FileLog::append_to(std::vector<FileUse>& all) const {
  std::map<std::string_view, FileUse> uses;
  for (const auto& [path, file] : files_) {
    const auto costliest = std::ranges::max_element(file.sites, {}, [](const auto& entry) { return entry.second; });
    const SiteId site = costliest != file.sites.end() ? costliest->first : kNoSite;
    // Such a name gives way to a costlier file that the same line was seen to have open.
    const File* owner = &file;
    for (const auto& [other_path, other] : files_) {
      if (!file.may_be_stale) break;
      if (other.was_open && other.use.time > owner->use.time && other.sites.contains(site)) owner = &other;
    }
    FileUse& use = uses[owner->use.path];
    use.time += file.use.time;
    use.calls += file.use.calls;
    use.bytes += file.use.bytes;
    if (owner == &file) std::tie(use.path, use.site) = std::pair(path, site);
  }
  for (const auto& [path, use] : uses) all.push_back(use);
}

}  // namespace waitline
