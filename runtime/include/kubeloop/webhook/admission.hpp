// Defaulters and validators, which an API server asks before it stores a change.
#pragma once

#include <kubeloop/api/authentication/v1.hpp>
#include <kubeloop/webhook/handler.hpp>
#include <kubeloop/webhook/verdict.hpp>
#include <kubeloop/webhook/webhook_options.hpp>

namespace kubeloop {

/// A patch or an apply arrives as the create or update that it comes to.
enum class AdmissionOperation : std::uint8_t { create, update, delete_ };

/// Who wants to do what to which object. `Admission::request` gives it.
struct AdmissionRequest {
  /// Lets a handler that serves several operations, as `on_write` does, tell them apart.
  AdmissionOperation operation = AdmissionOperation::create;
  /// The name is empty while the server has yet to generate it.
  ObjectKey key{};
  /// Empty for the object itself.
  std::string subresource{};
  /// The sender, as the API server has authenticated them.
  api::authentication::v1::UserInfo user{};
  /// Nothing will be stored, so a handler must change nothing outside the object.
  bool dry_run = false;
};

/// The request that a defaulter or a validator is asked about.
class Admission : public WebhookContext {
 public:
  /// The manager makes one for each request. A test can make one, to call a handler directly.
  Admission(AdmissionRequest request, Client client, Logger log)
      : WebhookContext(std::move(client), std::move(log)), request_(std::move(request)) {}

  /// Who is asking, and for what.
  [[nodiscard]] const AdmissionRequest& request() const { return request_; }

  /// One short line for the sender, whether or not the request is allowed.
  void warn(std::string text) { warnings_.push_back(std::move(text)); }
  /// What `warn` has been given so far, in order.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  AdmissionRequest request_;
  std::vector<std::string> warnings_;
};

/// Changes objects before they are validated. Set at least one handler. Only what they change is
/// patched, and fields that T does not know stay. They may meet their own result again, and must
/// then leave it alone.
template <WholeObject T>
struct Defaulter {
  /// For creates and updates, ahead of the two below. It is spared an update that only takes
  /// finalizers off a deleted object.
  WebhookHandler<void, T&, Admission&> on_write{};
  /// For creates alone.
  WebhookHandler<void, T&, Admission&> on_create{};
  /// For updates alone. It gets the stored object, and then the new one.
  WebhookHandler<void, const T&, T&, Admission&> on_update{};
};

/// Allows or denies changes. Set at least one handler. All that apply must allow, and their field
/// errors are reported together.
template <WholeObject T>
struct Validator {
  /// For creates and updates, ahead of the two below. It is spared an update that only takes
  /// finalizers off a deleted object, so that an object older than a rule can still go.
  WebhookHandler<Verdict, const T&, Admission&> on_write{};
  /// For creates alone.
  WebhookHandler<Verdict, const T&, Admission&> on_create{};
  /// For updates alone. It gets the stored object, and then the new one.
  WebhookHandler<Verdict, const T&, const T&, Admission&> on_update{};
  /// For deletes. It gets the stored object.
  WebhookHandler<Verdict, const T&, Admission&> on_delete{};
};

namespace detail {

/// A defaulter or a validator without its type.
struct AdmissionSpec {
  /// `stored` is null but for `on_update`.
  using Call = std::function<Task<Verdict>(const void* stored, void* object, Admission&)>;

  bool mutating = false;
  const TypeTable* table = nullptr;
  ApiResource resource{};
  Call on_write{};
  Call on_create{};
  Call on_update{};
  Call on_delete{};
  WebhookOptions options{};
};

Task<Verdict> verdict_of(Task<> defaulting);
inline Task<Verdict> verdict_of(Task<Verdict> validation) { return validation; }

template <class T, class Result, class... Arguments>
AdmissionSpec::Call erase_admission(WebhookHandler<Result, Arguments...> handler) {
  if (!handler) return nullptr;
  return [handler = std::move(handler)]([[maybe_unused]] const void* stored, void* object,
                                        Admission& admission) {
    T& typed = *static_cast<T*>(object);
    if constexpr (sizeof...(Arguments) == 3) {
      return verdict_of(handler(*static_cast<const T*>(stored), typed, admission));
    } else {
      return verdict_of(handler(typed, admission));
    }
  };
}

template <class T, class Handlers>
AdmissionSpec admission_spec(ApiResource resource, Handlers handlers, WebhookOptions options) {
  AdmissionSpec spec{.mutating = std::same_as<Handlers, Defaulter<T>>,
                     .table = table_of<T>(),
                     .resource = std::move(resource),
                     .on_write = erase_admission<T>(std::move(handlers.on_write)),
                     .on_create = erase_admission<T>(std::move(handlers.on_create)),
                     .on_update = erase_admission<T>(std::move(handlers.on_update)),
                     .options = std::move(options)};
  if constexpr (std::same_as<Handlers, Validator<T>>) {
    spec.on_delete = erase_admission<T>(std::move(handlers.on_delete));
  }
  return spec;
}

}  // namespace detail
}  // namespace kubeloop
