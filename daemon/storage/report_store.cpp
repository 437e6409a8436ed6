#include "daemon/storage/report_store.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "exporters/json/json.hpp"
#include "exporters/text/text_report.hpp"
#include "os/proc_files.hpp"
#include "os/whole_file.hpp"

namespace waitline {

namespace {

[[noreturn]] void refuse_damaged(const std::filesystem::path& file) {
  throw std::runtime_error("the stored report " + printable(file.string()) + " is cut short or damaged");
}

}  // namespace

std::string ReportStore::Entry::read_json() const {
  std::string json = read_file(file(".json"));
  if (!json.starts_with('{') || !nlohmann::json::accept(json)) refuse_damaged(file(".json"));
  return json;
}

std::string ReportStore::Entry::read_text() const {
  std::string text = read_file(file(".txt"));
  const std::string key = stem.native().substr(stem.native().rfind('~'));
  const bool has_its_size = key.find('-') == std::string::npos || key.ends_with("-" + std::to_string(text.size()));
  if (!text.ends_with('\n') || !has_its_size) refuse_damaged(file(".txt"));
  return text;
}

ReportStore::ReportStore(const std::filesystem::path& state_folder) : folder_(state_folder / "reports") {
  for_each_entry(folder_, [&](const std::filesystem::path& of_user) {
    for_each_entry(of_user, [&](const std::filesystem::path& file) {
      const std::string name = file.stem();
      const std::size_t first = name.find('~');
      const std::size_t last = name.rfind('~');
      struct stat status{};
      if (file.extension() != ".json" || first == last || stat(file.c_str(), &status) != 0) return;
      entries_.push_back(
          {text_of_file_name(of_user.filename().native()), text_of_file_name(name.substr(0, first)),
           text_of_file_name(name.substr(first + 1, last - first - 1)),
           std::chrono::system_clock::from_time_t(status.st_mtim.tv_sec) + Duration{status.st_mtim.tv_nsec},
           of_user / name});
      entries_.back().written = entries_.back().ended;
    });
  });
  std::ranges::sort(entries_, {}, &Entry::ended);
}

void ReportStore::add(const JobReport& report, JobTime opened) {
  constexpr std::size_t kMostBytesUnwritten = 64U << 20U;
  const JobInfo& job = report.job;
  const std::string user = job.user.empty() ? "?" : job.user;
  const std::string name =
      fmt::format("{}~{}~{:016x}", file_name_for(job.id), file_name_for(job.slurm.array_task.substr(0, 20)),
                  combine(raw(job.key), static_cast<std::uint64_t>(opened.time_since_epoch().count())));
  if (std::ranges::any_of(entries_of(user),
                          [&](const Entry& known) { return known.stem.filename().native().starts_with(name); }))
    return;
  std::string text = text_report(report);
  Entry entry{user, job.id, job.slurm.array_task, std::chrono::system_clock::now(),
              folder_ / file_name_for(user) / fmt::format("{}-{}", name, text.size())};
  const Draft draft{std::move(entry), std::move(text), report_json(report)};

  try {
    write(draft);
  } catch (const std::system_error&) {
    if (unwritten_bytes_ < kMostBytesUnwritten) unwritten_bytes_ += unwritten_.emplace_back(draft).json.size();
    throw;
  }
}

void ReportStore::retry() {
  for (; !unwritten_.empty(); unwritten_.pop_front()) {
    try {
      write(unwritten_.front());
    } catch (const std::system_error&) {
      return;
    }
    unwritten_bytes_ -= unwritten_.front().json.size();
  }
}

void ReportStore::write(const Draft& draft) {
  const Entry& entry = draft.entry;
  for (const std::filesystem::path& folder : {folder_.parent_path(), folder_, entry.stem.parent_path()})
    make_folder(folder, kServiceFolderMode);
  // The JSON file comes last, since it makes the entry.
  replace_file(entry.file(".txt"), draft.text, Flush::kToDisk, kServiceFileMode);
  try {
    replace_file(entry.file(".json"), draft.json, Flush::kToDisk, kServiceFileMode);
  } catch (const std::system_error&) {
    std::error_code ignored;
    std::filesystem::remove(entry.file(".txt"), ignored);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  entries_.insert(std::ranges::upper_bound(entries_, entry.ended, {}, &Entry::ended), entry);
}

void ReportStore::prune(const Retention& retention) {
  const std::scoped_lock lock(mutex_);
  const auto remove = [&](std::vector<Entry>::iterator entry) {
    std::error_code ignored;
    for (const char* extension : {".txt", ".json"}) std::filesystem::remove(entry->file(extension), ignored);
    return entries_.erase(entry);
  };
  const auto oldest = std::chrono::system_clock::now() - std::chrono::days(retention.days);
  // A report that an administrator has put back from a backup gets its full time again.
  const auto has_expired = [&](const Entry& entry) {
    return entry.has_row && std::max(entry.ended, entry.written) < oldest;
  };
  for (auto entry = entries_.begin(); (entry = std::find_if(entry, entries_.end(), has_expired)) != entries_.end();)
    entry = remove(entry);

  if (entries_.size() <= retention.reports) return;

  // From the user who has most, so that one large array does not push out everyone else's.
  std::map<std::string, std::size_t> counts;
  for (const Entry& entry : entries_) counts[entry.user] += entry.has_row ? 1 : 0;
  for (auto left = std::ranges::count_if(entries_, &Entry::has_row); left > retention.reports; --left) {
    auto& [user, count] = *std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
    --count;
    remove(std::ranges::find_if(entries_,
                                [&name = user](const Entry& entry) { return entry.has_row && entry.user == name; }));
  }
}

std::vector<ReportStore::Entry> ReportStore::entries_without_row() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> found;
  std::ranges::remove_copy_if(entries_, std::back_inserter(found), &Entry::has_row);
  return found;
}

void ReportStore::note_rows(const std::map<std::string, std::chrono::system_clock::time_point>& ends) {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (const auto end = entry.has_row ? ends.end() : ends.find(entry.name()); end != ends.end())
      std::tie(entry.has_row, entry.ended) = std::pair(true, end->second);
  }
  if (!std::ranges::is_sorted(entries_, {}, &Entry::ended)) std::ranges::stable_sort(entries_, {}, &Entry::ended);
}

void ReportStore::forget_rows() {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) entry.has_row = false;
}

std::vector<ReportStore::Entry> ReportStore::entries_of(const std::string& user) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> found;
  std::ranges::copy_if(entries_, std::back_inserter(found),
                       [&](const Entry& entry) { return user.empty() || entry.user == user; });
  return found;
}

}  // namespace waitline
