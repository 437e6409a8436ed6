// The web page, as one file that loads nothing else.
#pragma once

#include <string>
#include <string_view>

namespace waitline {

/// It asks the server that it came from for reports.
std::string live_page();
/// It carries what it shows, as page/page.js describes.
std::string saved_page(std::string_view json);

}  // namespace waitline
