// The routes that only the page uses. They know running jobs and stored reports alike.
#pragma once

#include "daemon/api/access.hpp"
#include "daemon/storage/report_store.hpp"

namespace waitline {

/// Nothing, for another path. `live` holds only what the viewer may see. There may be no store.
std::optional<Response> respond_to_page(const Snapshot& live, const ReportStore* store, const Viewer& viewer,
                                        std::string_view path);

}  // namespace waitline
