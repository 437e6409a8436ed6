#include "daemon/index/tables.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <fmt/core.h>

namespace waitline {
namespace {

constexpr int kIndexVersion = 2;

/// What a ranking reads comes first, and what may be long comes last.
constexpr const char* kJobColumns = R"(
  ended_us INTEGER PRIMARY KEY, lost_core_seconds REAL, core_seconds REAL, lost_gpu_seconds REAL, gpu_seconds REAL,
  user TEXT, account TEXT, program TEXT, id TEXT, name TEXT, partition TEXT, slurm_job TEXT, array_task TEXT,
  shares_allocation INTEGER, state TEXT, started_at REAL, elapsed_seconds REAL, ranks INTEGER, threads INTEGER,
  cores INTEGER, efficiency REAL, saving_seconds REAL, reason TEXT, cause TEXT, words TEXT, report TEXT, causes TEXT,
  nodes TEXT)";

constexpr const char* kIndexesOfJobs = R"(
  CREATE UNIQUE INDEX by_report ON jobs (report);
  CREATE INDEX by_id ON jobs (id);
  CREATE INDEX by_slurm_job ON jobs (slurm_job);
  CREATE INDEX by_array_task ON jobs (array_task) WHERE array_task > '';
  CREATE INDEX by_series ON jobs (user, program, name, ranks, cores);)";

/// Version 1 lacks the GPUs' time. The table is made anew, since columns at its end would slow every ranking down.
constexpr const char* kFromVersion1 = R"(
  ALTER TABLE jobs RENAME TO earlier;
  CREATE TABLE jobs ({});
  INSERT INTO jobs SELECT ended_us, lost_core_seconds, core_seconds, 0, 0, user, account, program, id, name, partition,
    slurm_job, array_task, shares_allocation, state, started_at, elapsed_seconds, ranks, threads, cores, efficiency,
    saving_seconds, reason, cause, words, report, causes, nodes FROM earlier;
  DROP TABLE earlier;)";

constexpr const char* kFromNothing = R"(
  CREATE TABLE jobs ({});
  CREATE TABLE paces (node TEXT, ended_us INTEGER, lateness REAL, first_rank INTEGER, function TEXT, job TEXT,
                      user TEXT, program TEXT, PRIMARY KEY (node, ended_us)) WITHOUT ROWID;)";

/// Returns its `ended_us`.
std::int64_t insert_row(SQLite::Database& database, std::string_view table, const JobRow& row) {
  constexpr int kEfficiency = 21;
  SQLite::Statement insert(
      database, fmt::format("INSERT INTO {} VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", table));
  std::int64_t ended_us =
      row.state == "running" ? kStillRunningUs + std::llround(1e6 * row.started_at) : row.ended_us();
  SQLite::Statement taken(database, "SELECT 1 FROM all_jobs WHERE ended_us = ?");
  for (taken.bind(1, ended_us); taken.executeStep(); taken.bind(1, ++ended_us)) taken.reset();
  const auto cores = static_cast<double>(row.cores);
  SQLite::bind(insert, ended_us, row.saving * cores, row.elapsed * cores, row.idle_gpu_seconds, row.gpu_seconds,
               row.user, row.account, row.program, row.id, row.name, row.partition, row.slurm_job, row.array_task,
               static_cast<int>(!row.slurm_job.empty() && !row.is_slurm_step && !row.is_batch_script()), row.state,
               row.started_at, row.elapsed, row.ranks, row.threads, row.cores, row.efficiency.value_or(0), row.saving,
               row.reason, row.cause, row.words(), row.report, row.causes.lines, row.nodes.lines);
  if (!row.efficiency) insert.bind(kEfficiency);
  insert.exec();
  return ended_us;
}

/// A batch script and each mpirun see all cores of their allocation, and no core may count twice.
void share_allocation(SQLite::Database& database, std::string_view table, const JobRow& row, std::int64_t ended_us) {
  if (row.slurm_job.empty() || row.is_slurm_step) return;
  // A start is known only to the second.
  constexpr const char* kOverlaps =
      "other.slurm_job = own.slurm_job AND +other.user = own.user AND other.ended_us != own.ended_us AND "
      "min(other.started_at + other.elapsed_seconds, own.started_at + own.elapsed_seconds) > "
      "max(other.started_at, own.started_at) + {}";
  SQLite::Statement update(
      database,
      row.is_batch_script()
          ? fmt::format("UPDATE {} AS own SET core_seconds = max(lost_core_seconds, core_seconds - (SELECT "
                        "total(other.elapsed_seconds * min(other.cores, own.cores)) FROM all_jobs AS other WHERE {})) "
                        "WHERE ended_us = ?",
                        table, fmt::format(kOverlaps, -1))
          : fmt::format("UPDATE {} SET cores = threads, core_seconds = threads * elapsed_seconds, lost_core_seconds = "
                        "threads * saving_seconds WHERE threads < cores AND ended_us IN (WITH beside AS (SELECT "
                        "other.ended_us FROM {} AS own, all_jobs AS other WHERE own.ended_us = ?1 AND "
                        "other.shares_allocation AND {}) SELECT * FROM beside UNION SELECT ?1 FROM beside)",
                        table, table, fmt::format(kOverlaps, 1)));
  update.bind(1, ended_us);
  update.exec();
}

void store_pace(SQLite::Database& database, const NodePace& pace) {
  SQLite::Statement insert(database, "INSERT OR REPLACE INTO paces VALUES (?,?,?,?,?,?,?,?)");
  SQLite::bind(insert, pace.node, pace.ended_us, pace.lateness, pace.first_rank, pace.function, pace.job, pace.user,
               pace.program);
  insert.exec();
  for (std::vector<NodePace> paces = stored_paces(database, pace.node); const auto outdated = outdated_pace(paces);) {
    SQLite::Statement remove(database, "DELETE FROM paces WHERE node = ? AND ended_us = ?");
    SQLite::bind(remove, pace.node, paces[*outdated].ended_us);
    remove.exec();
    paces.erase(paces.begin() + static_cast<std::ptrdiff_t>(*outdated));
  }
}

}  // namespace

void create_tables(SQLite::Database& database) {
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  if (version > kIndexVersion) throw std::runtime_error("it is from a later release of Waitline");
  if (version < kIndexVersion) {
    SQLite::Transaction transaction(database);
    database.exec(fmt::format(fmt::runtime(version == 0 ? kFromNothing : kFromVersion1), kJobColumns));
    database.exec(fmt::format("{} PRAGMA user_version = {}", kIndexesOfJobs, kIndexVersion));
    transaction.commit();
  }
  database.exec(fmt::format(R"(
    PRAGMA temp_store = MEMORY;
    CREATE TEMP TABLE unstored ({});
    CREATE TEMP VIEW all_jobs AS SELECT * FROM jobs UNION ALL SELECT * FROM unstored)",
                            kJobColumns));
}

void store_row(SQLite::Database& database, const JobRow& row, std::vector<NodePace> paces) {
  const std::int64_t ended_us = insert_row(database, "jobs", row);
  share_allocation(database, "jobs", row, ended_us);
  for (NodePace& pace : paces) {
    std::tie(pace.job, pace.user, pace.program, pace.ended_us) = std::tie(row.id, row.user, row.program, ended_us);
    if (!pace.node.empty()) store_pace(database, pace);
  }
}

void add_unstored(SQLite::Database& database, std::span<const JobRow> rows) {
  SQLite::Statement stored(database, "SELECT 1 FROM jobs WHERE id = ? AND +user = ? AND started_at = ?");
  std::vector<std::pair<const JobRow*, std::int64_t>> added;
  for (const JobRow& row : rows) {
    stored.reset();
    SQLite::bind(stored, row.id, row.user, row.started_at);
    if (!stored.executeStep()) added.emplace_back(&row, insert_row(database, "unstored", row));
  }
  for (const auto& [row, ended_us] : added) share_allocation(database, "unstored", *row, ended_us);
}

std::vector<NodePace> stored_paces(SQLite::Database& database, const std::string& node) {
  SQLite::Statement query(database,
                          fmt::format("SELECT node, lateness, first_rank, function, job, user, program, ended_us FROM "
                                      "paces WHERE node {} ? ORDER BY node, ended_us",
                                      node.empty() ? ">" : "="));
  query.bind(1, node);
  std::vector<NodePace> paces;
  while (query.executeStep()) {
    const auto text = [&](int column) { return std::string(text_in(query, column)); };
    paces.push_back({text(0), query.getColumn(1).getDouble(), query.getColumn(2).getUInt(), text(3), text(4), text(5),
                     text(6), query.getColumn(7).getInt64()});
  }
  return paces;
}

std::string_view text_in(SQLite::Statement& query, int column) { return query.getColumn(column).getText(); }

}  // namespace waitline
