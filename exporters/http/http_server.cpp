#include "exporters/http/http_server.hpp"

#include <microhttpd.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <list>
#include <stdexcept>

#include "exporters/http/response_queue.hpp"

namespace waitline {
namespace {

/// Beyond either, the oldest connections are closed. So idle or slow clients keep nobody out, and hold little memory.
constexpr unsigned kMaxClients = 256;
constexpr std::size_t kMaxUnsentBytes = 32U << 20U;
constexpr unsigned kIdleSeconds = 10;
/// The kernel would otherwise take megabytes for each client that does not read.
constexpr int kSocketBytes = 128 << 10;

std::string header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

sockaddr_storage end_of(int socket, int (*get_name)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage end{};
  socklen_t length = sizeof end;
  get_name(socket, reinterpret_cast<sockaddr*>(&end), &length);
  return end;
}

Fields query_fields_of(MHD_Connection* connection) {
  Fields fields;
  const auto add = [](void* data, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    (*static_cast<Fields*>(data))[name] = value != nullptr ? value : "";
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &fields);
  return fields;
}

/// The body is not copied, since many clients may share it.
MHD_Result send_response(MHD_Connection* connection, const std::shared_ptr<ResponseQueue::Reply>& reply) {
  using Hold = std::shared_ptr<ResponseQueue::Reply>;
  Response& response = reply->response;
  auto hold = std::make_unique<Hold>(reply);
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> out(
      MHD_create_response_from_buffer_with_free_callback_cls(
          response.body.size(), response.body.data(), [](void* held) { delete static_cast<Hold*>(held); }, hold.get()),
      MHD_destroy_response);
  if (!out) return MHD_NO;
  std::ignore = hold.release();
  MHD_add_response_header(out.get(), "Content-Type", response.content_type.c_str());
  MHD_add_response_header(out.get(), "Cache-Control", "no-store");
  MHD_add_response_header(out.get(), "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(out.get(), "Allow", "GET, HEAD");
  MHD_add_response_header(out.get(), "Connection", "close");
  if (response.status == MHD_HTTP_UNAUTHORIZED) MHD_add_response_header(out.get(), "WWW-Authenticate", "Bearer");
  return MHD_queue_response(connection, static_cast<unsigned>(response.status), out.get());
}

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(const sockaddr* address, Answerer answer) : answer_(std::move(answer)) {
    const unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (address->sa_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    handle.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, &take_request, this, MHD_OPTION_SOCK_ADDR, address,
                                  MHD_OPTION_CONNECTION_LIMIT, 2 * kMaxClients, MHD_OPTION_CONNECTION_TIMEOUT,
                                  kIdleSeconds, MHD_OPTION_NOTIFY_CONNECTION, &follow_client, this, MHD_OPTION_END));
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    // The library must not be stopped while a connection is suspended.
    queue_.close();
    handle.reset();
  }

  static std::uint16_t port_of(MHD_Daemon* daemon) {
    const sockaddr_storage own = end_of(MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd, getsockname);
    return ntohs(reinterpret_cast<const sockaddr_in&>(own).sin_port);
  }

  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> handle{nullptr, MHD_stop_daemon};

 private:
  struct Client {
    MHD_Connection* connection;
    std::shared_ptr<ResponseQueue::Reply> reply;
    bool is_reading = false;
  };

  void hang_up(std::list<Client>::iterator client) {
    shutdown(socket_of(client->connection), SHUT_RDWR);
    if (client->reply) queue_.give_up(*client->reply, client->connection);
    forget(client);
  }

  void forget(std::list<Client>::iterator client) {
    if (client == clients_.end()) return;
    if (client->is_reading && --client->reply->readers == 0) unsent_ -= client->reply->response.body.size();
    clients_.erase(client);
  }

  static void follow_client(void* data, MHD_Connection* connection, void** /*own*/,
                            MHD_ConnectionNotificationCode code) {
    auto& self = *static_cast<Daemon*>(data);
    if (code != MHD_CONNECTION_NOTIFY_STARTED)
      return self.forget(std::ranges::find(self.clients_, connection, &Client::connection));
    if (self.clients_.size() == kMaxClients) self.hang_up(self.clients_.begin());
    setsockopt(socket_of(connection), SOL_SOCKET, SO_SNDBUF, &kSocketBytes, sizeof kSocketBytes);
    self.clients_.push_back({connection});
  }

  void make_room(Client& client) {
    if (client.reply->readers++ == 0) {
      const std::size_t bytes = client.reply->response.body.size();
      while (unsent_ > 0 && unsent_ + bytes > kMaxUnsentBytes)
        hang_up(std::ranges::find(clients_, true, &Client::is_reading));
      unsent_ += bytes;
    }
    client.is_reading = true;
  }

  std::variant<Response, LaterResponse> respond_to(MHD_Connection* connection, const char* path,
                                                   std::string_view method) const {
    const int file = socket_of(connection);
    const sockaddr_storage remote = end_of(file, getpeername);
    std::array<char, NI_MAXHOST> ip{};
    getnameinfo(reinterpret_cast<const sockaddr*>(&remote), sizeof remote, ip.data(), ip.size(), nullptr, 0,
                NI_NUMERICHOST);
    try {
      return answer_({std::string(method == "HEAD" ? "GET" : method), path, header_of(connection, "Authorization"),
                      header_of(connection, "Host"), header_of(connection, "Origin"), ip.data(), remote,
                      end_of(file, getsockname), query_fields_of(connection)});
    } catch (const std::exception& error) {
      return refusal(500, error.what());
    }
  }

  /// It is called again for a connection that has waited.
  static MHD_Result take_request(void* data, MHD_Connection* connection, const char* path, const char* method,
                                 const char* /*version*/, const char* /*body*/, std::size_t* body_size,
                                 void** /*own*/) {
    auto& self = *static_cast<Daemon*>(data);
    const auto client = std::ranges::find(self.clients_, connection, &Client::connection);
    if (client == self.clients_.end()) return MHD_NO;
    if (std::exchange(*body_size, 0) > 0) return MHD_YES;
    if (!client->reply) {
      auto answer = self.respond_to(connection, path, method);
      if (auto* later = std::get_if<LaterResponse>(&answer)) {
        client->reply = self.queue_.wait_for(std::move(*later), connection);
        return MHD_YES;
      }
      client->reply = std::make_shared<ResponseQueue::Reply>(ResponseQueue::Reply{std::get<Response>(answer)});
    }
    self.make_room(*client);
    return send_response(connection, client->reply);
  }

  Answerer answer_;
  ResponseQueue queue_;
  std::list<Client> clients_;  // the oldest first
  std::size_t unsent_ = 0;
};

HttpServer::HttpServer(const sockaddr* address, const std::string& name, Answerer answer)
    : daemon_(std::make_unique<Daemon>(address, std::move(answer))) {
  if (!daemon_->handle)
    throw std::runtime_error("cannot serve HTTP on " + name +
                             ": the port is in use, or the address is not this machine's");
}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return Daemon::port_of(daemon_->handle.get()); }

}  // namespace waitline
