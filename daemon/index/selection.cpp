#include "daemon/index/selection.hpp"

#include <fmt/core.h>

#include <charconv>
#include <iomanip>
#include <sstream>

#include "core/text.hpp"
#include "daemon/index/job_row.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostRows = 10'000;
constexpr std::size_t kMostSearchWords = 8;
/// A job's id, one of an array, or that of the whole array. '`' follows '_'.
constexpr const char* kHasSlurmId =
    "ended_us IN (SELECT ended_us FROM all_jobs WHERE slurm_job = {0} UNION ALL SELECT ended_us FROM all_jobs WHERE "
    "array_task > '' AND array_task = {0} UNION ALL SELECT ended_us "
    "FROM all_jobs WHERE array_task > '' AND array_task > {0} || '_' AND array_task < {0} || '`')";

}  // namespace

Selection::Selection(SQLite::Database& database, const Fields& fields, const std::string& sees_only)
    : database_(database) {
  // With "+", SQLite reads the rows in their order. By an index, one user's many would take longer.
  if (!sees_only.empty()) require("+user = {0}", sees_only);
  for (const auto& [name, value] : fields) {
    if (name == "user" || name == "account" || name == "partition" || name == "program")
      require("+" + name + " = {0}", value);
    if (name == "cause" || name == "node") require("instr(" + name + "s, {0})", Portions::mark_of(value));
    if (name == "slurm") require(kHasSlurmId, value);
    if (name == "since" && !value.empty())
      conditions_ += fmt::format(" AND ended_us >= {}", since_us.emplace(moment_us(value)));
    if (name == "until" && !value.empty())
      conditions_ += fmt::format(" AND ended_us < {}", until_us.emplace(moment_us(value)));
  }
  if (fields.contains("search")) search(fields.at("search"));
}

void Selection::require(std::string_view condition, const std::string& value) {
  values_.push_back(value);
  conditions_ += " AND " + fmt::format(fmt::runtime(condition), "?" + std::to_string(values_.size()));
}

void Selection::search(const std::string& text) {
  std::istringstream words(text);
  std::size_t count = 0;
  for (std::string word; words >> word;) {
    if (++count > kMostSearchWords)
      throw std::invalid_argument("a search may have " + counted(kMostSearchWords, "word"));
    // Job 4711 is not job 47110, but any other number may be part of a name.
    Selection as_id = *this;
    as_id.require(kHasSlurmId, word);
    const bool is_id = std::isdigit(static_cast<unsigned char>(word.front())) != 0 && as_id.select("1").executeStep();
    require(is_id ? kHasSlurmId : "instr(words, {0})", is_id ? word : searchable(word));
  }
}

SQLite::Statement Selection::select(std::string_view columns, std::string_view rest) const {
  SQLite::Statement query(database_, fmt::format("SELECT {} FROM all_jobs WHERE {} {}", columns, conditions_, rest));
  for (int index = 0; const std::string& value : values_) query.bind(++index, value);
  return query;
}

std::int64_t now_us() { return std::chrono::system_clock::now().time_since_epoch() / 1us; }

std::int64_t moment_us(const std::string& text) {
  static const std::map<std::string, Duration, std::less<>> units{{"s", 1s},  {"min", 1min},  {"h", 1h},
                                                                  {"d", 24h}, {"w", 7 * 24h}, {"y", 365 * 24h}};
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  if (const auto unit = units.find(std::string_view(end)); error == std::errc{} && amount >= 0 && unit != units.end())
    return std::llround(std::max(static_cast<double>(now_us()) - 1e6 * amount * seconds(unit->second), 0.0));
  std::tm date{.tm_isdst = -1};
  std::istringstream stream(text);
  stream >> std::get_time(&date, "%Y-%m-%d");
  const int day = date.tm_mday;
  const std::time_t time = std::mktime(&date);
  if (stream.fail() || stream.peek() != std::istream::traits_type::eof() || date.tm_mday != day)
    throw std::invalid_argument("'" + printable(text, 40) +
                                "' is neither a time ago, as 30min, 12h, 7d, 4w or 1y, nor a date, as 2026-12-01");
  return time * 1'000'000;
}

std::size_t row_limit(const Fields& fields, std::size_t otherwise) {
  if (!fields.contains("limit")) return otherwise;
  const std::string& text = fields.at("limit");
  std::size_t limit = 0;
  if (*std::from_chars(text.data(), text.data() + text.size(), limit).ptr != '\0' || limit < 1 || limit > kMostRows)
    throw std::invalid_argument("the limit must be from 1 to " + counted(kMostRows, "row"));
  return limit;
}

}  // namespace waitline
