#include "daemon/index/waste_text.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

/// The time of cores or of GPUs.
struct Unit {
  /// Whole sums are read in hours, and those of a trial in seconds.
  static Unit for_most(double most, bool is_of_gpus = false) { return {most >= 3600 ? 3600.0 : 1.0, is_of_gpus}; }
  static Unit for_total(const Json& total, bool is_of_gpus) {
    return for_most(Unit{1, is_of_gpus}.held(total), is_of_gpus);
  }

  [[nodiscard]] double lost(const Json& row) const {
    return row.value(is_of_gpus ? "lost_gpu_seconds" : "lost_core_seconds", 0.0);
  }
  [[nodiscard]] double held(const Json& row) const {
    return row.value(is_of_gpus ? "gpu_seconds" : "core_seconds", 0.0);
  }
  [[nodiscard]] std::string lost_share(const Json& row) const {
    return format_percent(held(row) > 0 ? lost(row) / held(row) : 0);
  }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}-{}", is_of_gpus ? "GPU" : "core", seconds > 1 ? "hours" : "seconds");
  }
  /// "2.0 of 8.0 core-hours (25 %)".
  [[nodiscard]] std::string lost_of_held(const Json& row) const {
    return fmt::format("{} of {} {} ({})", number(lost(row)), number(held(row)), name(), lost_share(row));
  }

  [[nodiscard]] std::string number(double time) const {
    const double amount = time / seconds;
    return amount > 0 && amount < 0.05 ? "< 0.1" : fmt::format("{:.{}f}", amount, amount < 100 ? 1 : 0);
  }

  double seconds;
  bool is_of_gpus;
};

std::string text_in_row(const Json& row, const char* key) { return printable(row.at(key).get<std::string>()); }

std::string sparkline(const std::vector<double>& values) {
  constexpr auto kBars = std::to_array<std::string_view>({"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  const double most = values.empty() ? 0 : std::ranges::max(values);
  std::string line;
  for (const double value : values) line += value > 0 ? kBars.at(std::lround(value / most * (kBars.size() - 1))) : "·";
  return line;
}

std::string row_line(const Json& row, const Unit& unit) {
  const std::string key = text_in_row(row, "key");
  const std::string figures = fmt::format("{:>10} {:>10} {:>6}", unit.number(unit.lost(row)),
                                          unit.number(unit.held(row)), unit.lost_share(row));
  if (!row.contains("job"))
    return fmt::format("{} {:>7}  {}  {}\n", figures, row.at("jobs").get<std::uint64_t>(), sparkline(row.at("trend")),
                       key.empty() ? "(none)" : key);
  const Json& job = row.at("job");
  const std::string cause = text_in_row(job, "cause");
  std::string line = fmt::format("{}  {:<14} {:<10} {:<14} {}", figures, key, text_in_row(job, "user"),
                                 text_in_row(job, "program"), cause.empty() ? text_in_row(job, "reason") : cause);
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

std::string slow_node_lines(const Json& node) {
  std::string text = "\n" + wrap("Slow node    ", text_in_row(node, "summary"));
  for (const Json& job : node.at("evidence")) {
    const std::string function = text_in_row(job, "function");
    text += fmt::format("{:>18}  in job {} of {} ({}{})\n", format_percent(job.at("lateness")), text_in_row(job, "job"),
                        text_in_row(job, "user"), text_in_row(job, "program"), function.empty() ? "" : ", " + function);
  }
  return text;
}

/// A spreadsheet takes a cell for a formula by its first sign, even in quotes.
std::string csv_text(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  std::string cell =
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + "\"";
}

}  // namespace

std::string format_core_time(double core_seconds) {
  const Unit unit = Unit::for_most(core_seconds);
  return fmt::format("{} {}", unit.number(core_seconds), unit.name());
}

std::string waste_text(const Json& ranking, std::size_t rows_shown) {
  const Json& total = ranking.at("total");
  const Json& rows = ranking.at("rows");
  const Unit unit = Unit::for_total(total, ranking.value("of", "") == "gpus");
  const Unit of_gpus = Unit::for_total(total, true);
  std::string text =
      total.at("jobs") == 0
          ? fmt::format("No job {}that you may see falls into that time.\n", unit.is_of_gpus ? "with GPUs " : "")
          : wrap("", fmt::format("From {} to {}, {} lost {}.", format_date(ranking.at("since")),
                                 format_date(ranking.at("until")), counted(total.at("jobs"), "job"),
                                 unit.lost_of_held(total))) +
                "Over that time: " + sparkline(total.at("trend")) + "\n";
  if (!unit.is_of_gpus && of_gpus.held(total) > 0)
    text += wrap("", fmt::format("Their GPUs were idle for {}. --of gpus ranks by that.", of_gpus.lost_of_held(total)));
  for (const Json& note : ranking.at("notes")) text += wrap("Note: ", printable(note.get<std::string>()));
  if (!ranking.at("is_stored").get<bool>())
    text += wrap("Note: ", "This Waitline has no state folder, so it knows only the jobs that run or have just ended.");
  if (!rows.empty()) {
    text += fmt::format("\n{:>10} {:>10} {:>6}", "lost", "held", "share");
    text += rows.front().contains("job")
                ? fmt::format("  {:<14} {:<10} {:<14} cause\n", "job", "user", "program")
                : fmt::format(" {:>7}  {:<12}  {}\n", "jobs", "trend", text_in_row(ranking, "by"));
  }
  const std::size_t shown = std::min(rows.size(), rows_shown);
  for (std::size_t index = 0; index < shown; ++index) text += row_line(rows.at(index), unit);
  if (const std::uint64_t more = rows.size() - shown + ranking.at("more_rows").get<std::uint64_t>(); more > 0)
    text += fmt::format("--rows shows {}.\n", counted(more, "more row"));
  for (const Json& node : ranking.at("slow_nodes")) text += slow_node_lines(node);
  return text;
}

std::string waste_csv(const Json& ranking) {
  constexpr auto kOfJob =
      std::to_array({"user", "account", "partition", "name", "program", "state", "reason", "cause"});
  std::string csv = text_in_row(ranking, "by") + ",lost_core_seconds,core_seconds,jobs";
  for (const char* field : kOfJob) csv += ranking.at("by") == "job" ? std::string(",") + field : "";
  csv += ",lost_gpu_seconds,gpu_seconds\r\n";
  for (const Json& row : ranking.at("rows")) {
    csv +=
        fmt::format("{},{:.3f},{:.3f},{}", csv_text(text_in_row(row, "key")), row.at("lost_core_seconds").get<double>(),
                    row.at("core_seconds").get<double>(), row.at("jobs").get<std::uint64_t>());
    for (const char* field : kOfJob)
      csv += row.contains("job") ? "," + csv_text(text_in_row(row.at("job"), field)) : "";
    csv += fmt::format(",{:.3f},{:.3f}\r\n", row.value("lost_gpu_seconds", 0.0), row.value("gpu_seconds", 0.0));
  }
  return csv;
}

}  // namespace waitline
