#include "daemon/api/page_routes.hpp"

#include "core/text.hpp"
#include "daemon/storage/sources.hpp"
#include "exporters/diff/comparison.hpp"
#include "exporters/json/json.hpp"

namespace waitline {

std::optional<Response> respond_to_page(const Snapshot& live, const ReportStore* store, const Viewer& viewer,
                                        std::string_view path) {
  const auto takes = [&](std::string_view route) {
    const bool fits = path.starts_with(route);
    if (fits) path.remove_prefix(route.size());
    return fits;
  };
  const auto find = [&](std::string_view id) -> std::optional<Digest> {
    if (const Snapshot::Job* job = live.find(id)) return Digest::of(*job->report());
    const std::vector<ReportStore::Entry> stored =
        store != nullptr ? store->entries_of(viewer.sees_only) : std::vector<ReportStore::Entry>{};
    const auto latest = std::find_if(stored.rbegin(), stored.rend(), [&](const ReportStore::Entry& entry) {
      return entry.id == id || entry.name() == id;
    });
    return latest != stored.rend() ? std::optional(Digest::read(latest->read_json())) : std::nullopt;
  };
  if (takes("/api/v1/views/")) {
    if (const Snapshot::Job* job = live.find(path)) return Response{200, kJsonType, view_json(*job->report())};
    if (const std::optional<Digest> report = find(path)) return Response{200, kJsonType, report->view};
  } else if (takes("/api/v1/sources/")) {
    if (const std::optional<Digest> report = find(path))
      return Response{200, kJsonType, sources_json(*report, viewer.id)};
  } else if (takes("/api/v1/comparisons/")) {
    // An id may have a slash too.
    for (std::size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
      const std::optional<Digest> before = find(path.substr(0, slash));
      const std::optional<Digest> after = before ? find(path.substr(slash + 1)) : std::nullopt;
      if (before && after) return Response{200, kJsonType, comparison_view(Comparison(*before, *after))};
    }
  } else {
    return std::nullopt;
  }
  return refusal(404, "no such job: " + printable(path));
}

}  // namespace waitline
