// Which jobs a question is about.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <optional>
#include <vector>

#include "exporters/http/query.hpp"

namespace waitline {

/// What the fields of a question get wrong is thrown as std::invalid_argument.
class Selection {
 public:
  /// `sees_only` is a user, or empty for all.
  Selection(SQLite::Database& database, const Fields& fields, const std::string& sees_only);

  /// SELECT `columns` of these jobs. `rest` follows the conditions.
  [[nodiscard]] SQLite::Statement select(std::string_view columns, std::string_view rest = {}) const;

  std::optional<std::int64_t> since_us;
  std::optional<std::int64_t> until_us;

 private:
  /// Each "{0}" in the condition stands for the value.
  void require(std::string_view condition, const std::string& value);
  void search(const std::string& text);

  SQLite::Database& database_;
  std::string conditions_ = "1";
  std::vector<std::string> values_;
};

std::int64_t now_us();
/// Of "7d" before now, or of a date as "2026-12-01".
std::int64_t moment_us(const std::string& text);
/// The field "limit".
std::size_t row_limit(const Fields& fields, std::size_t otherwise);

}  // namespace waitline
