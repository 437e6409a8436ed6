#include "exporters/http/http_client.hpp"

#include <fmt/core.h>
#include <kj/async-io.h>
#include <kj/compat/http.h>
#include <kj/encoding.h>

#include <stdexcept>

namespace waitline {

Response fetch(const std::string& ip, std::uint16_t port, std::string_view path, std::string_view method,
               const std::string& token) {
  constexpr std::uint64_t kMostBytes = 1U << 30U;
  const std::string host = fmt::format("{}:{}", ip.find(':') == std::string::npos ? ip : "[" + ip + "]", port);
  try {
    kj::AsyncIoContext io = kj::setupAsyncIo();
    const auto wait_for = [&](auto promise) {
      return io.provider->getTimer().timeoutAfter(10 * kj::SECONDS, kj::mv(promise)).wait(io.waitScope);
    };
    auto address = wait_for(io.provider->getNetwork().parseAddress(host.c_str()));
    auto connection = wait_for(address->connect());
    const kj::HttpHeaderTable names;
    kj::HttpHeaders headers(names);
    const std::string bearer = "Bearer " + token;
    headers.add("Host", host.c_str());
    if (!token.empty()) headers.add("Authorization", bearer.c_str());
    auto client = kj::newHttpClient(names, *connection);
    std::string target = kj::encodeUriComponent(kj::arrayPtr(path.data(), path.size())).cStr();
    for (std::size_t slash = 0; (slash = target.find("%2F", slash)) != std::string::npos;)
      target.replace(slash, 3, "/");
    auto answer = wait_for(client
                               ->request(method == "POST" ? kj::HttpMethod::POST : kj::HttpMethod::GET, target.c_str(),
                                         headers, std::uint64_t{0})
                               .response);
    const kj::String body = wait_for(answer.body->readAllText(kMostBytes));
    Response response{static_cast<int>(answer.statusCode)};
    response.body.assign(body.begin(), body.size());
    return response;
  } catch (const kj::Exception&) {
    throw std::runtime_error(fmt::format("no Waitline answers at {}:{}", ip, port));
  }
}

}  // namespace waitline
