#include "core/site.hpp"

#include "core/text.hpp"

namespace waitline {

std::string CodePlace::location() const {
  return std::string(base_name(file)) + (line > 0 ? ":" + std::to_string(line) : "");
}

std::string CodePlace::text() const {
  const std::string place = location();
  if (place.empty()) return function;
  const bool nameless = function.empty() || place.starts_with(function.substr(0, function.find("+0x")) + "+0x");
  return nameless ? place : function + " (" + place + ")";
}

std::string stretch_name(const CodePlace& from, const CodePlace* to) {
  const auto landmark = [](const CodePlace& call) {
    return call.function + (call.location().empty() ? "" : " at " + call.location());
  };
  return to == nullptr ? "after " + landmark(from) : "between " + landmark(from) + " and " + landmark(*to);
}

}  // namespace waitline
