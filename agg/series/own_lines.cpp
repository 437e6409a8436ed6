// Sums a profile by the innermost line of each stack that the user has written.
#include <map>

#include "agg/series/job_profile.hpp"
#include "core/python_files.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostOwnLines = 20;

/// Compiled code with lines is the user's, unless it has come with the system or the compiler.
bool is_users_source(const Site& line) {
  constexpr auto kLibraries = std::to_array<std::string_view>(
      {"/usr/include/", "/usr/lib", "/usr/src/", "/usr/local/go/", "/include/c++/", "/rustc/", "/.cargo/"});
  // Distributions build with paths that are relative.
  return line.line > 0 && line.file.starts_with('/') && !is_python(line.file) &&
         std::ranges::none_of(kLibraries,
                              [&](std::string_view part) { return line.file.find(part) != std::string::npos; });
}

}  // namespace

std::vector<OwnLine> JobProfile::own_lines(const SiteTable& sites) const {
  using Key = std::tuple<std::string_view, std::string_view, std::uint32_t>;
  std::map<Key, std::map<std::string_view, TimeSum>> by_callee;
  for (const auto& [place, times] : places_) {
    const Site* own = nullptr;
    std::string_view named;
    std::string_view callee;
    const Site* site = sites.find(place);
    // A user's Python comes before the compiled code that it calls, whose lines may be anybody's.
    for (std::size_t depth = 0; site != nullptr && depth < kMaxSiteDepth; ++depth, site = sites.find(site->parent)) {
      const bool is_python_line = is_users_python(site->file);
      if (!is_nameless(site->name) || named.empty() || is_nameless(named)) named = site->name;
      if (is_python_line || (own == nullptr && is_users_source(*site))) std::tie(own, callee) = std::pair(site, named);
      if (is_python_line) break;
    }
    if (const Site* function = own != nullptr ? sites.find(own->parent) : nullptr)
      by_callee[{function->name, own->file, own->line}][callee] += times.running + times.blocked;
  }
  std::vector<OwnLine> lines;
  for (const auto& [key, callees] : by_callee) {
    const auto& [function, file, number] = key;
    OwnLine& line = lines.emplace_back(OwnLine{{std::string(function), std::string(file), number}});
    for (const auto& [callee, time] : callees) line.time += time;
    line.callee = std::ranges::max_element(callees, {}, [](const auto& callee) { return callee.second; })->first;
  }
  std::ranges::stable_sort(lines, std::greater{}, &OwnLine::time);
  lines.resize(std::min(lines.size(), kMostOwnLines));
  return lines;
}

}  // namespace waitline
