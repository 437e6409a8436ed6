#include "exporters/http/query.hpp"

#include <kj/compat/url.h>
#include <kj/encoding.h>

#include <stdexcept>

namespace waitline {

std::string query_of(const Fields& fields) {
  const auto encoded = [](const std::string& text) {
    return std::string(kj::encodeWwwForm(kj::arrayPtr(text.data(), text.size())).cStr());
  };
  std::string query;
  for (const auto& [name, value] : fields) query += (query.empty() ? "?" : "&") + encoded(name) + "=" + encoded(value);
  return query;
}

Fields fields_of(std::string_view path) {
  Fields fields;
  try {
    const kj::Url url = kj::Url::parse(std::string(path).c_str(), kj::Url::HTTP_REQUEST);
    for (const kj::Url::QueryParam& field : url.query) fields[field.name.cStr()] = field.value.cStr();
  } catch (const kj::Exception&) {
    throw std::invalid_argument("the query is not in the form of an address");
  }
  return fields;
}

}  // namespace waitline
