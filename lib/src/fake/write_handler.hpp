#pragma once

#include "fake/admission.hpp"
#include "fake/registry.hpp"
#include "fake/representation.hpp"
#include "fake/request_body.hpp"
#include "fake/write_body.hpp"

namespace kubeloop::fake::detail {

/// What a request has come to, before it is encoded. One of the three bodies is set.
struct Outcome {
  int code = 200;
  Stored object{};
  /// The resource has yet to present the object.
  bool as_stored = false;
  std::optional<Listing> list{};
  Json status{};
};

/// Carries out one POST, PUT, PATCH or DELETE for a resource that allows it.
class WriteHandler {
 public:
  /// Throws Rejection.
  WriteHandler(Registry& registry, WebhookCalls& calls, const HttpRequest& http,
               const Target& target, const ServedResource& resource,
               std::vector<std::string>& warnings);
  WriteHandler(const WriteHandler&) = delete;
  WriteHandler& operator=(const WriteHandler&) = delete;

  /// Throws Rejection; or AnswerPending, after which it is to be run again.
  Outcome run();

 private:
  Outcome create();
  Outcome update();
  Outcome patch();
  Outcome apply();
  Outcome remove();
  Outcome remove_collection();
  Outcome bind();
  Outcome evict();

  void check_uid(const Json& live, const Json& object) const;
  Outcome store_new(Json object);
  Outcome store_update(const Json& live, Json object);

  [[nodiscard]] bool scaling() const { return target_.info.subresource == "scale"; }

  Registry& registry_;
  const HttpRequest& http_;
  const Target& target_;
  const Kind& kind_;
  WriteOptions options_;
  WriteBody body_;
  WriteRequest request_;
  Admission admission_;
  /// What a delete-collection deletes, and how far it has come.
  std::optional<Listing> doomed_;
  std::size_t removed_ = 0;
};

}  // namespace kubeloop::fake::detail
