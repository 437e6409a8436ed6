#include "exporters/text/reason_text.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <vector>

#include "core/metric.hpp"
#include "core/text.hpp"
#include "exporters/text/findings_page.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::string_view kExampleMark = "> ";

/// Each is one line of the page.
std::vector<std::string> paragraphs_on(Reason reason) {
  const std::string heading = fmt::format("\n### {}\n", name_of(reason));
  std::string_view section = kFindingsPage.substr(kFindingsPage.find(heading) + heading.size());
  section = section.substr(0, section.find("\n#"));
  std::vector<std::string> paragraphs;
  for (std::size_t end = 0; (end = section.find('\n')) != std::string_view::npos; section.remove_prefix(end + 1)) {
    if (end > 0) std::erase(paragraphs.emplace_back(section.substr(0, end)), '`');
  }
  return paragraphs;
}

}  // namespace

std::string explanation_of(Reason reason) {
  std::string text;
  for (const std::string& paragraph : paragraphs_on(reason)) {
    if (!paragraph.starts_with(kExampleMark)) text += (text.empty() ? "" : "\n\n") + paragraph;
  }
  return text;
}

std::string explain(std::string name) {
  std::string text;
  if (name.empty()) {
    for (const ReasonInfo& reason : kReasons) {
      const std::string meaning = paragraphs_on(reason.reason).front();
      text += wrap(fmt::format("{:<20}", reason.name), meaning.substr(0, (meaning + " ").find(". ") + 1));
    }
    return text;
  }
  // The page shows a reason with spaces.
  std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  const auto* reason = std::ranges::find(kReasons, name, &ReasonInfo::name);
  const auto* metric = std::ranges::find(kMetrics, name, &MetricInfo::name);
  if (reason == kReasons.end() && metric != kMetrics.end())
    return wrap("", fmt::format("{}{}{}", metric->meaning, metric->advice.empty() ? "" : " ", metric->advice));
  if (reason == kReasons.end())
    throw std::invalid_argument("no finding has the reason '" + printable(name, 60) +
                                "'; 'waitline explain' lists all");
  for (const std::string& paragraph : paragraphs_on(reason->reason)) {
    text += (text.empty() ? "" : "\n") + (paragraph.starts_with(kExampleMark)
                                              ? wrap("  Example: ", paragraph.substr(kExampleMark.size()))
                                              : wrap("", paragraph));
  }
  return text;
}

}  // namespace waitline
