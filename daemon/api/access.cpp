#include "daemon/api/access.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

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

/// The owner of the other end, if that is on this machine.
std::optional<uid_t> local_user_of(const Request& request) {
  std::array<std::uint32_t, 4> words{};
  const bool is_v4 = inet_pton(AF_INET, request.remote_ip.c_str(), words.data()) == 1;
  if (!is_v4 && inet_pton(AF_INET6, request.remote_ip.c_str(), words.data()) != 1) return std::nullopt;
  std::string client;
  for (const std::uint32_t word : std::span(words).first(is_v4 ? 1 : 4)) client += fmt::format("{:08X}", word);
  client += fmt::format(":{:04X}", request.remote_port);

  std::set<uid_t> owners;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    std::ifstream lines(table);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(client) == std::string::npos) continue;
      std::array<std::string, 10> fields;  // as proc(5) lists them
      std::istringstream columns(line);
      for (std::string& field : fields) columns >> field;
      // A socket that was closed has no inode, and is listed as root's.
      if (fields[1].ends_with(client) && fields[2].ends_with(fmt::format(":{:04X}", request.own_port)) &&
          fields[9] != "0")
        owners.insert(static_cast<uid_t>(std::stoul(fields[7])));
    }
  }
  return owners.size() == 1 ? std::optional(*owners.begin()) : std::nullopt;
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

  const std::optional<uid_t> user = Address{request.remote_ip}.is_loopback() ? local_user_of(request) : std::nullopt;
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
