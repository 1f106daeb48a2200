#pragma once

#include <kubeloop/cache/delta_fifo.hpp>
#include <kubeloop/cache/informer_options.hpp>
#include <kubeloop/client/resource_client.hpp>

namespace kubeloop {

namespace detail {

class CacheHealth;

/// A Reflector without its type. Hold it by shared_ptr.
class ReflectorCore : public std::enable_shared_from_this<ReflectorCore> {
 public:
  /// With `filing_for`, the deltas carry their place in that store's indexes, and suit no other.
  ReflectorCore(ResourceAccess access, std::shared_ptr<DeltaQueue> queue, ReflectorOptions options,
                RawTransform transform = {}, std::shared_ptr<EntryStore> filing_for = {});
  ReflectorCore(const ReflectorCore&) = delete;
  ReflectorCore& operator=(const ReflectorCore&) = delete;
  ~ReflectorCore();

  Task<> run();
  /// As InformerCore's.
  void list_again();
  void catch_up(std::uint64_t mark);
  void set_sieve(std::function<bool(const CacheEntry&)> sieve);
  void retry_now();
  [[nodiscard]] CacheHealth& health() const;
  /// A watch is open and past its initial events, or was asked for and has nothing to say yet.
  [[nodiscard]] bool is_watching() const;
  [[nodiscard]] std::optional<WatchFailure> last_error() const;
  [[nodiscard]] std::uint64_t decode_failures() const;
  [[nodiscard]] CacheMemory memory() const;
  void raise_budget(std::size_t decoded_budget);
  void use_part_of_budget(double part);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// Lists a kind and then follows it into a DeltaFifo, across broken connections, expired versions
/// and restarts of the server. It runs on its client's loop. Copies are the same reflector.
template <Object T>
class Reflector {
 public:
  /// For the kind and the namespace of `client`. Nothing is sent before `run`. Throws
  /// InvalidArgument for options that cannot work.
  Reflector(const ResourceClient<T>& client, const DeltaFifo<T>& fifo,
            ReflectorOptions options = {})
      : core_(std::make_shared<detail::ReflectorCore>(client.detail_access(), fifo.detail_queue(),
                                                      std::move(options))) {}

  /// Runs until it is cancelled: every failure is logged and retried. Call it once.
  Task<> run() const { return core_->run(); }
  /// Why it cannot list or watch. Empty unless it is failing now. Safe from any thread.
  [[nodiscard]] std::optional<WatchFailure> last_error() const { return core_->last_error(); }

 private:
  std::shared_ptr<detail::ReflectorCore> core_;
};

}  // namespace kubeloop
