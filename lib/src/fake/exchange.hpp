#pragma once

#include <kubeloop/fake/api_server.hpp>

#include "fake/refusal.hpp"
#include "fake/watches.hpp"
#include "fake/write_handler.hpp"

namespace kubeloop::fake::detail {

/// One request on its way to its reply: finds the resource, checks the verb and encodes the answer.
class Exchange {
 public:
  Exchange(Registry& registry, Watches& watches, WebhookCalls calls, const HttpRequest& request,
           const Target& target)
      : registry_(registry),
        watches_(watches),
        calls_(std::move(calls)),
        request_(request),
        target_(target) {}

  /// Whatever is wrong with the request is in the reply. With no reply, make the pending `calls`
  /// and run it again.
  std::optional<Reply> run();
  WebhookCalls& calls() { return calls_; }
  /// The body, in place of the reply's, if the request has opened a watch.
  std::unique_ptr<BodyReader> take_stream() { return std::move(stream_); }

 private:
  Reply route();
  void check_path(const ServedResource& resource) const;
  void refuse_unmodelled(const ServedResource& resource);
  Outcome read(const ServedResource& resource);
  Outcome write(const ServedResource& resource);
  Reply finish();
  [[nodiscard]] Reply encode(const Refusal& refusal) const;

  Registry& registry_;
  Watches& watches_;
  WebhookCalls calls_;
  const HttpRequest& request_;
  const Target& target_;
  Served resource_;
  Representation representation_;
  std::vector<std::string> warnings_;
  std::optional<WriteHandler> writer_;
  /// Once this is set, no later run repeats the request's work.
  std::optional<Outcome> outcome_;
  std::unique_ptr<BodyReader> stream_;
};

}  // namespace kubeloop::fake::detail
