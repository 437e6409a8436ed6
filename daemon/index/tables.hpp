// The tables of the index of jobs. docs/waste.md describes them for those who query the file themselves.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include "daemon/index/job_row.hpp"

namespace waitline {

/// The rows of `jobs` lie in the order of `ended_us`, which is unique. That of a running job is its start plus this.
inline constexpr std::int64_t kStillRunningUs = std::int64_t{1} << 60U;

/// Also the temporary table `unstored`, and the view `all_jobs` of both. Refuses a later release's file.
void create_tables(SQLite::Database& database);

/// Both within a transaction.
void store_row(SQLite::Database& database, const JobRow& row, std::vector<NodePace> paces);
/// The jobs that are only in memory. Those that are stored meanwhile are left out.
void add_unstored(SQLite::Database& database, std::span<const JobRow> rows);

/// Of one node or, with an empty name, of all. They come by node, the oldest first.
std::vector<NodePace> stored_paces(SQLite::Database& database, const std::string& node);

/// A column's text, until the statement goes on.
std::string_view text_in(SQLite::Statement& query, int column);

}  // namespace waitline
