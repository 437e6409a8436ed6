#include "exporters/http/http_server.hpp"

#include <microhttpd.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <list>
#include <stdexcept>

namespace waitline {
namespace {

/// Beyond either, the oldest connections are closed. So idle or slow clients keep nobody out, and hold little memory.
constexpr unsigned kMaxClients = 256;
constexpr std::size_t kMaxUnsentBytes = 32U << 20U;
constexpr unsigned kIdleSeconds = 10;

std::string header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(const sockaddr* address, std::function<Response(const Request&)> answer) : answer_(std::move(answer)) {
    const unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | (address->sa_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    handle.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, &take_request, this, MHD_OPTION_SOCK_ADDR, address,
                                  MHD_OPTION_CONNECTION_LIMIT, 2 * kMaxClients, MHD_OPTION_CONNECTION_TIMEOUT,
                                  kIdleSeconds, MHD_OPTION_NOTIFY_CONNECTION, &follow_client, this, MHD_OPTION_END));
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { handle.reset(); }

  static std::uint16_t port_of(MHD_Daemon* daemon) {
    sockaddr_storage own{};
    socklen_t length = sizeof own;
    getsockname(MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd, reinterpret_cast<sockaddr*>(&own),
                &length);
    return ntohs(reinterpret_cast<const sockaddr_in&>(own).sin_port);
  }

  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> handle{nullptr, MHD_stop_daemon};

 private:
  struct Client {
    MHD_Connection* connection;
    std::size_t unsent = 0;
  };

  void hang_up(std::list<Client>::iterator client) {
    shutdown(MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    forget(client);
  }

  void forget(std::list<Client>::iterator client) {
    if (client == clients_.end()) return;
    unsent_ -= client->unsent;
    clients_.erase(client);
  }

  static void follow_client(void* data, MHD_Connection* connection, void** /*own*/,
                            MHD_ConnectionNotificationCode code) {
    auto& self = *static_cast<Daemon*>(data);
    if (code != MHD_CONNECTION_NOTIFY_STARTED)
      return self.forget(std::ranges::find(self.clients_, connection, &Client::connection));
    if (self.clients_.size() == kMaxClients) self.hang_up(self.clients_.begin());
    self.clients_.push_back({connection});
  }

  void make_room(MHD_Connection* connection, std::size_t bytes) {
    while (unsent_ > 0 && unsent_ + bytes > kMaxUnsentBytes)
      hang_up(std::ranges::find_if(clients_, [](const Client& client) { return client.unsent > 0; }));
    if (const auto client = std::ranges::find(clients_, connection, &Client::connection); client != clients_.end())
      unsent_ += client->unsent = bytes;
  }

  Response respond_to(MHD_Connection* connection, const char* path, std::string_view method) const {
    const sockaddr* remote = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    std::array<char, NI_MAXHOST> ip{};
    getnameinfo(remote, remote->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6), ip.data(), ip.size(),
                nullptr, 0, NI_NUMERICHOST);
    try {
      return answer_({std::string(method == "HEAD" ? "GET" : method), path, header_of(connection, "Authorization"),
                      header_of(connection, "Host"), header_of(connection, "Origin"), ip.data(),
                      ntohs(reinterpret_cast<const sockaddr_in*>(remote)->sin_port),
                      port_of(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_DAEMON)->daemon)});
    } catch (const std::exception& error) {
      return refusal(500, error.what());
    }
  }

  static MHD_Result take_request(void* data, MHD_Connection* connection, const char* path, const char* method,
                                 const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                                 void** /*own*/) {
    auto& self = *static_cast<Daemon*>(data);
    Response response = self.respond_to(connection, path, method);
    self.make_room(connection, response.body.size());
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> out(
        MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response);
    if (!out) return MHD_NO;
    MHD_add_response_header(out.get(), "Content-Type", response.content_type.c_str());
    MHD_add_response_header(out.get(), "Cache-Control", "no-store");
    MHD_add_response_header(out.get(), "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(out.get(), "Allow", "GET, HEAD");
    MHD_add_response_header(out.get(), "Connection", "close");
    if (response.status == MHD_HTTP_UNAUTHORIZED) MHD_add_response_header(out.get(), "WWW-Authenticate", "Bearer");
    return MHD_queue_response(connection, static_cast<unsigned>(response.status), out.get());
  }

  std::function<Response(const Request&)> answer_;
  std::list<Client> clients_;  // the oldest first
  std::size_t unsent_ = 0;
};

HttpServer::HttpServer(const sockaddr* address, const std::string& name, std::function<Response(const Request&)> answer)
    : daemon_(std::make_unique<Daemon>(address, std::move(answer))) {
  if (!daemon_->handle)
    throw std::runtime_error("cannot serve HTTP on " + name +
                             ": the port is in use, or the address is not this machine's");
}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return Daemon::port_of(daemon_->handle.get()); }

}  // namespace waitline
