#pragma once

#include <kubeloop/fake/api_server.hpp>
#include <memory>
#include <vector>

#include "fake/selection.hpp"
#include "fake/webhook_calls.hpp"

namespace kubeloop::fake::detail {

/// The open watches of a server. Their events are encoded only when they are read.
class Watches {
 public:
  Watches(Loop loop, const ApiServerOptions& options);
  Watches(const Watches&) = delete;
  Watches& operator=(const Watches&) = delete;
  ~Watches();

  /// The body of a new watch. A resourceVersion that cannot be served is an ERROR event in it.
  std::unique_ptr<BodyReader> open(const Store& store, Served resource, Selection selection,
                                   Representation representation, WebhookCalls calls);

  void deliver(const Revision& revision);
  void send_bookmarks();
  void close_all();
  void close(std::string_view collection);

 private:
  class Stream;
  class Body;

  template <class Action>
  void for_each(Action action);

  Loop loop_;
  std::size_t most_unread_;
  Duration bookmark_interval_;
  std::vector<std::weak_ptr<Stream>> streams_;
};

}  // namespace kubeloop::fake::detail
