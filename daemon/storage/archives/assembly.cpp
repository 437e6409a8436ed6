#include "daemon/storage/archives/assembly.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agg/matching/loose_ends.hpp"
#include "daemon/storage/archives/event_blocks.hpp"
#include "exporters/otf2/rank_writer.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

/// libotf2 does not survive every full disk, so it is not asked to write what cannot fit.
void check_room(const std::vector<fs::path>& parts, const fs::path& folder) {
  std::uintmax_t needed = 65'536;
  for (const fs::path& part : parts) needed += 2 * fs::file_size(part);
  if (fs::space(folder).available < needed) throw std::system_error(ENOSPC, std::generic_category(), folder.string());
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < needed)
    throw std::system_error(EFBIG, std::generic_category(), folder.string());
}

void write_archive(const std::vector<fs::path>& parts, const ArchivedJob& job, const fs::path& folder) {
  const BlockReader blocks(parts, job.info.ranks);
  LooseEnds loose;
  JobArchive archive(folder, job);
  blocks.read_all([&](WorldRank rank, std::uint64_t position, const Event& event) {
    loose.add(rank, position, event);
    archive.comms.learn(rank, event);
  });
  loose.finish();
  for (std::uint32_t index = 0; index < job.info.ranks; ++index) {
    RankWriter writer(archive, WorldRank{index});
    JobTime last_exit{};
    blocks.read_rank(WorldRank{index}, [&](WorldRank rank, std::uint64_t position, const Event& event) {
      writer.add(event, loose.contains(rank, position));
      if (event.thread == 0 && event.kind != EventKind::kGap) last_exit = std::max(last_exit, event.exit);
    });
    // A call that never returned has no event.
    if (const auto hung = job.hung_calls.find(WorldRank{index});
        hung != job.hung_calls.end() && hung->second.enter >= last_exit)
      writer.add(hung->second, false);
    writer.finish();
  }
  archive.finish();
}

void keep_from_others(const fs::path& folder) {
  constexpr auto kTooMuch = static_cast<fs::perms>(0777 & ~kServiceFolderMode);
  fs::permissions(folder, kTooMuch, fs::perm_options::remove);
  for (const fs::path& entry : fs::recursive_directory_iterator(folder))
    fs::permissions(entry, kTooMuch, fs::perm_options::remove);
}

fs::path publish(const fs::path& draft, const fs::path& archives, const std::string& name, bool may_be_top) {
  if (may_be_top && !ArchiveWriter::holds_archive(archives)) {
    for (const char* file : {"traces", "traces.def", "traces.otf2"}) fs::rename(draft / file, archives / file);
    return archives;
  }
  fs::path folder = archives / name;
  for (int twin = 2; fs::exists(fs::symlink_status(folder)); ++twin)
    folder = archives / (name + "-" + std::to_string(twin));
  fs::rename(draft, folder);
  return folder;
}

}  // namespace

std::string PartSet::prefix() const { return fmt::format("{:016x}-{}-", raw(job), recording); }

fs::path PartSet::new_file() const {
  // They may have been removed. If they cannot be made, writing the file says why.
  mkdir(archives.c_str(), kServiceFolderMode);
  mkdir(folder_in(archives).c_str(), 0700);
  return folder_in(archives) / fmt::format("{}{:016x}", prefix(), random_id());
}

std::vector<fs::path> PartSet::files() const {
  std::vector<fs::path> found;
  for_each_entry(folder_in(archives), [&, wanted = prefix()](const fs::path& file) {
    if (file.filename().native().starts_with(wanted)) found.push_back(file);
  });
  return found;
}

fs::path assemble_archive(const PartSet& parts, const ArchivedJob& job, const std::string& name, bool for_one_command) {
  const fs::path draft = PartSet::folder_in(parts.archives) / ("draft-" + parts.prefix());
  const std::vector<fs::path> files = parts.files();
  const auto clear_up = [&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    for (const fs::path& file : files) fs::remove(file, ignored);
  };
  try {
    fs::remove_all(draft);
    check_room(files, parts.archives);
    write_archive(files, job, draft);
    if (!for_one_command) keep_from_others(draft);
    fs::path folder = publish(draft, parts.archives, name, for_one_command && parts.recording == 0);
    clear_up();
    return folder;
  } catch (const std::exception&) {
    clear_up();
    throw;
  }
}

}  // namespace waitline
