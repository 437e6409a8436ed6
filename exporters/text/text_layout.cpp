#include "exporters/text/text_layout.hpp"

#include <fmt/chrono.h>

namespace waitline {

std::string format_time(TimeSum time) {
  const double value = seconds(time);
  // The page's formatTime() has the same steps.
  if (time >= 999h) return fmt::format("{:.0f} h", value / 3600);
  if (time >= 2h) return fmt::format("{:.3g} h", value / 3600);
  if (time >= 3min) return fmt::format("{:.3g} min", value / 60);
  if (time >= 999'500us) return fmt::format("{:.3g} s", value);
  if (time >= 999'500ns) return fmt::format("{:.3g} ms", value * 1e3);
  return time == 0ns ? "0 s" : fmt::format("{:.3g} us", value * 1e6);
}

std::string format_bytes(std::uint64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.1f} PB", value);
}

std::string format_percent(double share) {
  return share > 0 && share < 0.005 ? "<1 %" : fmt::format("{:.0f} %", 100 * share);
}

std::string format_seconds(double time) { return format_time(std::abs(time) * 1s); }

std::string format_change(double before, double after, std::string_view less, std::string_view more) {
  const double share = before > 0 ? std::abs(after - before) / before : 0;
  if (share < 0.005) return "about the same";
  return fmt::format("{} ({}) {}", format_seconds(after - before), format_percent(share), after < before ? less : more);
}

std::string format_date(std::int64_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  return fmt::format("{:%F %R}", local);
}

std::string wrap(std::string_view lead, std::string_view text) {
  const std::size_t room = kTextWidth - lead.size();
  std::string lines(lead);
  while (text.size() > room) {
    std::size_t end = text.rfind(' ', room);
    if (end == std::string_view::npos) end = text.find(' ');
    if (end == std::string_view::npos) break;
    lines.append(text.substr(0, end)).append("\n").append(lead.size(), ' ');
    text.remove_prefix(end + 1);
  }
  return lines.append(text) + "\n";
}

std::string capital(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

}  // namespace waitline
