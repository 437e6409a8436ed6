// The fields after the "?" of an address.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace waitline {

using Fields = std::map<std::string, std::string>;

/// With its "?", or empty.
std::string query_of(const Fields& fields);
/// Of a path that may have a query. Throws std::invalid_argument.
Fields fields_of(std::string_view path);

}  // namespace waitline
