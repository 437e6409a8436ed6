// What the index of jobs answers, as docs/metrics.md describes it. Wrong fields are thrown as std::invalid_argument.
#pragma once

#include "daemon/index/job_index.hpp"
#include "exporters/http/query.hpp"

namespace waitline {

inline constexpr auto kRankings =
    std::to_array<std::string_view>({"job", "user", "account", "program", "cause", "node"});

/// In these two, `sees_only` is a user, or empty for all.
Json rank_waste(SQLite::Database& database, const Fields& fields, const std::string& sees_only);
Json list_jobs(SQLite::Database& database, const Fields& fields, const std::string& sees_only);
Json slow_nodes(SQLite::Database& database);

/// A row of the list.
Json listed_job(SQLite::Database& database, std::int64_t ended_us);

}  // namespace waitline
