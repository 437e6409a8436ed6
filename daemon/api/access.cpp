#include "daemon/api/access.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "os/socket_owner.hpp"
#include "os/system.hpp"
#include "os/users.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr std::size_t kShortestToken = 16;

std::string read_token(const std::string& file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string token = read_secret(file);
  std::istringstream(token.substr(token.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)) >> token;
  if (token.size() < kShortestToken ||
      !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw std::invalid_argument(
        fmt::format("{} holds no token of {} or more plain characters; 'waitline keygen --token FILE' makes one",
                    printable(file), kShortestToken));
  }
  return token;
}

/// Its time does not tell how much of a guess was right.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t index = 0; index < given.size(); ++index)
    difference |= static_cast<unsigned char>(given[index] ^ secret[index % secret.size()]);
  return difference == 0;
}

/// Of "HOST:PORT" or "[IPV6]:PORT", with or without the port.
std::string name_in(const std::string& authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

}  // namespace

Access::Access(const HttpOptions& options)
    : token_(options.token_file.empty() ? "" : read_token(options.token_file)),
      open_to_all_(options.allow_remote && token_.empty()),
      see_all_(options.see_all),
      host_names_(options.host_names) {
  if (!options.listen || options.listen->is_loopback() || open_to_all_ || !token_.empty()) return;
  throw std::invalid_argument("--listen " + options.listen->text() +
                              " is not a loopback address, and anyone who reaches it could read the reports; "
                              "add --token-file FILE, or --allow-remote-http if that is meant");
}

bool Access::shows_token(const Request& request) const {
  constexpr std::string_view kScheme = "Bearer ";
  return !token_.empty() && strncasecmp(request.authorization.c_str(), kScheme.data(), kScheme.size()) == 0 &&
         is_same_secret(std::string_view(request.authorization).substr(kScheme.size()), token_);
}

std::string Access::find_forgery(const Request& request) const {
  if (open_to_all_ || shows_token(request) || !Address{request.remote_ip}.is_loopback()) return "";
  // The port may be any, as through an SSH tunnel. A number cannot be rebound to another host.
  const std::string name = name_in(request.host);
  const auto is_listed = [&](const std::string& host) {
    return std::ranges::any_of(host_names_,
                               [&](const std::string& own) { return strcasecmp(own.c_str(), host.c_str()) == 0; });
  };
  if (!request.host.empty() && Address{name}.for_system().length == 0 && !is_listed(name) &&
      strcasecmp(name.c_str(), "localhost") != 0 && strcasecmp(name.c_str(), host_name().c_str()) != 0)
    return "this server is not known as '" + printable(name, 200) + "'; use localhost, or name it in --host-names";
  const std::string origin = request.origin.substr(std::min(request.origin.find("://") + 3, request.origin.size()));

  if (!request.origin.empty() && origin != request.host && !is_listed(name_in(origin)))
    return "a page from " + printable(request.origin, 200) + " may not ask here";
  return "";
}

std::optional<Viewer> Access::viewer_of(const Request& request) const {
  if (open_to_all_ || shows_token(request)) return Viewer{};
  if (!token_.empty() && strncasecmp(request.authorization.c_str(), "Bearer", 6) == 0) return std::nullopt;

  const std::optional<uid_t> user =
      Address{request.remote_ip}.is_loopback() ? owner_of_socket(request.remote, request.own) : std::nullopt;
  if (!user) return std::nullopt;
  // Behind a proxy, the other end is not who reads the answer.
  const std::optional<uid_t> reader = host_names_.empty() ? user : std::nullopt;
  if (*user == 0 || *user == geteuid()) return Viewer{"", reader};
  const std::string name = user_name(*user);
  return Viewer{std::ranges::count(see_all_, name) > 0 ? "" : name, reader};
}

void write_new_token(const std::string& file) {
  create_file(file, fmt::format("{:016x}{:016x}{:016x}\n", random_id(), random_id(), random_id()), 0600);
}

}  // namespace waitline
