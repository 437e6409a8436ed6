// Makes the responses that take time, one after another, while their connections are suspended.
#pragma once

#include <map>
#include <vector>

#include "exporters/http/http_server.hpp"
#include "os/background_work.hpp"

struct MHD_Connection;

namespace waitline {

class ResponseQueue {
 public:
  struct Reply {
    Response response;  // it stands once the connections are resumed
    std::vector<MHD_Connection*> waiting;
    std::size_t readers = 0;  // for the server's own thread
  };

  /// Suspends the connection until the reply stands.
  std::shared_ptr<Reply> wait_for(LaterResponse later, MHD_Connection* connection);
  /// Resumes the connection, if it still waits. A reply for which none waits is not made.
  void give_up(Reply& reply, MHD_Connection* connection);
  /// From now on, all that waits is refused.
  void close();

 private:
  void make(const LaterResponse& later, Reply& reply);

  std::mutex mutex_;
  bool is_closed_ = false;
  std::map<std::string, std::shared_ptr<Reply>> not_begun_;  // by sameness
  BackgroundWork making_;
};

}  // namespace waitline
