#pragma once

#include <cstddef>
#include <kubeloop/base/compiler.hpp>
#include <string>

namespace kubeloop::fake {

namespace harness {
class Process;
class Simulation;
}  // namespace harness

/// One process of the operator under test. It lasts as long as its Cluster. Like a Pod's container,
/// it is started again after a crash, and after it has lost its Lease.
///
/// No call here lets time pass. `settle` does not wait for a replica that is paused or cut off, but
/// does wait for the others to take over from it.
class Replica {
 public:
  /// For the library's own use.
  Replica(harness::Simulation& simulation, std::size_t index)
      : simulation_(simulation), index_(index) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() = default;

  /// As timelines have it: "operator", "operator-2" and so on.
  [[nodiscard]] const std::string& name() const;
  /// Its turn has come or it has a share, and it is neither paused nor cut off.
  [[nodiscard]] bool is_working() const;

  /// As SIGSTOP does: nothing of it runs, not even a timer, while the clock and all else go on.
  void pause();
  /// It goes on with all that it had in memory and in flight.
  void resume();
  /// It runs on, but reaches no API server.
  void cut_off();
  /// Undoes `cut_off`.
  void reconnect();
  /// Ends it for good, as SIGKILL does. Its Lease has to run out.
  void kill();
  /// Ends it for good, as SIGTERM does. It finishes its reconciles, and hands over.
  void stop();

 private:
  [[nodiscard]] harness::Process& process() const;
  harness::Process& change(const std::string& verb);

  harness::Simulation& simulation_;
  std::size_t index_;
};

}  // namespace kubeloop::fake
