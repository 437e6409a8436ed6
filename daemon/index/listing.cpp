// A page of the list of jobs. It begins after a row and not at a count, so the last page is as quick as the first.
#include <fmt/core.h>

#include "core/text.hpp"
#include "daemon/index/questions.hpp"
#include "daemon/index/selection.hpp"
#include "daemon/index/tables.hpp"

namespace waitline {
namespace {

constexpr std::size_t kListedRows = 100;

/// What the rows are sorted by. Those without a value come last in both directions.
std::string sort_key(const std::string& field, bool rises) {
  static const std::map<std::string, std::string> plain{
      {"ended_at", "ended_us"}, {"id", "CAST(id AS REAL)"},
      {"user", "user"},         {"program", "program"},
      {"state", "state"},       {"elapsed_seconds", "elapsed_seconds"},
      {"cores", "cores"},       {"lost_core_seconds", "lost_core_seconds"}};
  if (plain.contains(field)) return plain.at(field);
  if (field == "efficiency") return rises ? "coalesce(efficiency, 2)" : "coalesce(efficiency, -1)";
  if (field == "name" || field == "reason" || field == "cause")
    return rises ? fmt::format("iif({0} = '', char(1114111), {0})", field) : field;
  throw std::invalid_argument("the list cannot be sorted by '" + printable(field, 40) + "'");
}

Json value_of(const SQLite::Column& column) {
  return column.isNull()      ? Json()
         : column.isInteger() ? Json(column.getInt64())
         : column.isFloat()   ? Json(column.getDouble())
                              : Json(column.getString());
}

void bind_place(SQLite::Statement& query, const std::string& text) {
  const Json place = Json::parse(text, nullptr, false);
  if (!place.is_array() || place.size() != 2 || !(place[0].is_string() || place[0].is_number()) ||
      !place[1].is_number_integer())
    throw std::invalid_argument("'after' must be what the page before gave as 'next'");
  if (place[0].is_string()) query.bind(":value", place[0].get<std::string>());
  if (place[0].is_number_float()) query.bind(":value", place[0].get<double>());
  if (place[0].is_number_integer()) query.bind(":value", place[0].get<std::int64_t>());
  query.bind(":row", place[1].get<std::int64_t>());
}

}  // namespace

Json listed_job(SQLite::Database& database, std::int64_t ended_us) {
  SQLite::Statement query(
      database,
      "SELECT id, user, account, partition, name, program, array_task, state, started_at, iif(state = 'running', NULL, "
      "started_at + elapsed_seconds) AS ended_at, elapsed_seconds, ranks, cores, efficiency, lost_core_seconds, "
      "core_seconds, reason, cause, report FROM all_jobs WHERE ended_us = ?");
  query.bind(1, ended_us);
  query.executeStep();
  Json job;
  for (int column = 0; column < query.getColumnCount(); ++column)
    job[query.getColumnName(column)] = value_of(query.getColumn(column));
  return job;
}

Json list_jobs(SQLite::Database& database, const Fields& fields, const std::string& sees_only) {
  const auto field = [&](const char* name, const char* otherwise) {
    return fields.contains(name) ? fields.at(name) : otherwise;
  };
  const std::string order = field("order", "desc");
  if (order != "asc" && order != "desc") throw std::invalid_argument("the order must be asc or desc");
  const std::string key = sort_key(field("sort", "ended_at"), order == "asc");
  const std::string after = field("after", "");
  const std::size_t limit = row_limit(fields, kListedRows);
  const std::string beyond =
      after.empty() ? "" : fmt::format("AND ({}, ended_us) {} (:value, :row)", key, order == "asc" ? ">" : "<");
  SQLite::Statement query =
      Selection(database, fields, sees_only)
          .select(key + ", ended_us", fmt::format("{0} ORDER BY 1 {1}, 2 {1} LIMIT {2}", beyond, order, limit + 1));
  if (!after.empty()) bind_place(query, after);
  Json page{{"jobs", Json::array()}, {"next", nullptr}};
  for (Json place; query.executeStep(); place = {value_of(query.getColumn(0)), query.getColumn(1).getInt64()}) {
    if (page["jobs"].size() == limit)
      page["next"] = place.dump();
    else
      page["jobs"].push_back(listed_job(database, query.getColumn(1).getInt64()));
  }
  return page;
}

}  // namespace waitline
