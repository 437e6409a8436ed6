// A training loop waits for its DataLoader: for the workers, or for the loading itself if there are none.
#pragma once

#include "collectors/node/holdups/books.hpp"

namespace waitline {

class Loader {
 public:
  void judge(const Moment& moment, Books& books);

 private:
  /// Every loop waits a little: for its first batch, and for each to be put together.
  static constexpr double kLeastShare = 0.2;

  // Seconds, lately.
  double time_ = 0;
  double waiting_ = 0;
  double loading_ = 0;
  double cpu_ = 0;
  NodeTime last_seen_{};
  Gate gate_{kLeastShare};
};

}  // namespace waitline
