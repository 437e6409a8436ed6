#include "daemon/index/job_index.hpp"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/VariadicBind.h>
#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include "core/text.hpp"
#include "daemon/index/tables.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

/// For somebody else who reads the file.
constexpr int kBusyMilliseconds = 5000;
/// One transaction takes so many reports, and keeps questions waiting meanwhile.
constexpr std::size_t kReportsAtOnce = 100;

std::unique_ptr<SQLite::Database> open_database(const std::string& name) {
  return std::make_unique<SQLite::Database>(name, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX,
                                            kBusyMilliseconds);
}

bool is_damage(const SQLite::Exception& error) {
  return error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB;
}

using Date = std::chrono::system_clock::time_point;

Date date_of(std::int64_t microseconds) { return Date{std::chrono::microseconds(microseconds)}; }

struct ReadReport {
  JobRow row;
  std::vector<NodePace> paces;
};

/// Nothing if it is damaged.
std::optional<ReadReport> read_report(const ReportStore::Entry& entry) {
  try {
    const Json report = Json::parse(entry.read_json());
    ReadReport read{JobRow::of(report, seconds(entry.ended.time_since_epoch())), paces_of(report)};
    read.row.report = entry.name();
    return read;
  } catch (const std::exception& error) {
    spdlog::warn("the index leaves out {}: {}", printable(entry.file(".json").string()), printable(error.what(), 200));
    return std::nullopt;
  }
}

}  // namespace

JobIndex::JobIndex(const std::filesystem::path& state_folder)
    : file_(state_folder / "jobs.sqlite"), database_(open_database(":memory:")) {
  create_tables(*database_);
}

JobIndex::~JobIndex() = default;

void JobIndex::work_on_copy() {
  is_copy_ = true;
  if (!std::filesystem::exists(file_)) return;
  try {
    SQLite::Database original(file_.string(), SQLite::OPEN_READONLY, kBusyMilliseconds);
    database_ = open_database("");
    SQLite::Backup(*database_, original).executeStep();
    create_tables(*database_);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read " + printable(file_.string()) + ": " + error.what());
  }
}

void JobIndex::open_file(ReportStore& store) {
  is_open_ = false;
  store.forget_rows();
  make_folder(file_.parent_path(), kServiceFolderMode);
  if (!std::filesystem::exists(file_)) replace_file(file_, "", Flush::kLater, kServiceFileMode);
  std::unique_ptr<SQLite::Database> database = open_database(file_);
  create_tables(*database);
  const std::scoped_lock lock(mutex_);
  database_ = std::move(database);
  is_open_ = true;
}

bool JobIndex::catch_up(ReportStore& store, Duration patience) {
  std::string failure;
  bool is_whole = false;
  try {
    try {
      if (!is_copy_ && (!is_open_ || !std::filesystem::exists(file_))) open_file(store);
      is_whole = add_reports(store, patience);
    } catch (const SQLite::Exception& error) {
      if (is_copy_ || !is_damage(error)) throw;
      const std::string aside = fmt::format("{}.damaged-{}", file_.string(), std::time(nullptr));
      spdlog::error("the index of jobs is damaged; it is kept as {}, and made anew from the reports", printable(aside));
      std::filesystem::rename(file_, aside);
      open_file(store);
      is_whole = add_reports(store, patience);
    }
  } catch (const std::runtime_error& error) {
    failure = error.what();
  }
  const std::scoped_lock lock(mutex_);
  std::tie(is_behind_, failure_) = std::pair(!is_whole, failure);
  if (!failure.empty()) throw std::runtime_error("cannot use " + printable(file_.string()) + ": " + failure);
  return is_whole;
}

std::optional<std::int64_t> JobIndex::end_of(const std::string& report) const {
  const std::scoped_lock lock(mutex_);
  SQLite::Statement query(*database_, "SELECT ended_us FROM jobs WHERE report = ?");
  query.bind(1, report);
  return query.executeStep() ? std::optional(query.getColumn(0).getInt64()) : std::nullopt;
}

bool JobIndex::add_reports(ReportStore& store, Duration patience) {
  const NodeTime began = node_now();
  const std::vector<ReportStore::Entry> entries = store.entries_without_row();
  std::map<std::string, Date> ends;
  auto next = entries.begin();
  while (next != entries.end() && node_now() - began < patience) {
    std::vector<ReadReport> reports;
    for (; next != entries.end() && reports.size() < kReportsAtOnce; ++next) {
      Date& end = ends[next->name()] = next->ended;
      if (const std::optional<std::int64_t> known = end_of(next->name())) {
        end = date_of(*known);
      } else if (std::optional<ReadReport> report = read_report(*next)) {
        end = date_of(reports.emplace_back(std::move(*report)).row.ended_us());
      } else {
        const std::scoped_lock lock(mutex_);
        users_with_damage_.insert(next->user);
      }
    }
    const std::scoped_lock lock(mutex_);
    SQLite::Transaction transaction(*database_);
    for (ReadReport& report : reports) store_row(*database_, report.row, std::move(report.paces));
    transaction.commit();
  }
  store.note_rows(ends);
  return next == entries.end();
}

void JobIndex::forget_older_than(std::uint32_t days) {
  const auto oldest = (std::chrono::system_clock::now() - std::chrono::days(days)).time_since_epoch() / 1us;
  const std::scoped_lock lock(mutex_);
  database_->exec(fmt::format("DELETE FROM jobs WHERE ended_us < {0}; DELETE FROM paces WHERE ended_us < {0}", oldest));
}

Json JobIndex::read(std::span<const JobRow> unstored, const std::function<Json(SQLite::Database&)>& ask) {
  const std::scoped_lock lock(mutex_);
  // It is rolled back, so no reader finds another's rows.
  const SQLite::Transaction transaction(*database_);
  add_unstored(*database_, unstored);
  return ask(*database_);
}

std::vector<std::string> JobIndex::notes_for(const std::string& user) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> notes;
  if (is_behind_) {
    notes.push_back("Some stored jobs are not in the index yet" +
                    (failure_.empty() ? "." : ", which cannot be used: " + printable(failure_) + "."));
  }
  if (user.empty() ? !users_with_damage_.empty() : users_with_damage_.contains(user))
    notes.emplace_back("Jobs whose stored reports are damaged are left out. The aggregator's log names them.");
  return notes;
}

JobReport JobIndex::with_earlier_run(JobReport report) const {
  if (report.state != JobState::kFinished || report.job.kind == JobKind::kKernel) return report;
  const JobRow row = JobRow::of(outline_object(report), 0);
  const std::scoped_lock lock(mutex_);
  try {
    SQLite::Statement query(
        *database_,
        "SELECT id, started_at, elapsed_seconds, efficiency FROM jobs WHERE user = ? AND program = ? "
        "AND name = ? AND ranks = ? AND cores = ? AND ended_us < ? AND state = 'finished' AND "
        "(id != ? OR started_at != ?) ORDER BY ended_us DESC");
    SQLite::bind(query, row.user, row.program, row.name, row.ranks, row.cores, report.began.time_since_epoch() / 1us,
                 row.id, row.started_at);
    if (!query.executeStep()) return report;
    report.earlier = {query.getColumn(0).getString(), query.getColumn(1).getInt64(),
                      from_seconds(query.getColumn(2).getDouble())};
    if (!query.isColumnNull(3)) report.earlier->efficiency = query.getColumn(3).getDouble();
  } catch (const SQLite::Exception&) {
    return report;  // a broken index must not keep a report from being shown or stored
  }
  return report;
}

}  // namespace waitline
