// Processes in containers.
#pragma once

#include <cstdint>
#include <kubeloop/client/pod_stream_error.hpp>
#include <kubeloop/client/rest_client.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kubeloop {

/// For `exec_in_pod` and `attach_to_pod`. By default both outputs are connected, and no input.
struct ExecOptions {
  /// The container's name. May be empty if the Pod has only one.
  std::string container{};
  /// `stdin_`, `stdout_` and `stderr_` say which of the process's standard streams are connected.
  bool stdin_ = false;
  bool stdout_ = true;
  bool stderr_ = true;
  /// Gives it a terminal, on which all output is standard output.
  bool tty = false;
  /// The deadline and the retries for opening the stream. An open one has no deadline.
  CallOptions call{};
};

/// A piece of output, which need not be a whole line.
struct ProcessOutput {
  /// The two outputs of a process.
  enum class Stream : std::uint8_t { stdout_, stderr_ };

  /// Where the process wrote it. With a terminal that is always `stdout_`.
  Stream stream = Stream::stdout_;
  /// What it wrote. Never empty.
  std::string bytes{};
};

/// A process in a container. It must outlive its calls, which have no deadline.
///
/// One `read` or `wait` may overlap with the other calls, and should: a process whose output is not
/// read stops taking input. Destroying this, or cancelling a call, drops the connection. That does
/// not kill the process.
class PodProcess {
 public:
  virtual ~PodProcess() = default;

  /// The next output, or nothing once the process has ended. Throws PodStreamError if it could not
  /// be run or its outcome is unknown, and TransportError if the connection broke.
  virtual Task<std::optional<ProcessOutput>> read() = 0;
  /// Discards any further output, and gives the exit code. Throws as `read` does.
  virtual Task<int> wait() = 0;

  /// Sends to standard input, after the bytes of earlier calls.
  virtual Task<> write(std::string bytes) = 0;
  /// False before Kubernetes 1.30, where `close_stdin` throws PodStreamError.
  [[nodiscard]] virtual bool can_close_stdin() const = 0;
  /// Ends standard input, after the bytes written so far. A later `write` throws InvalidArgument.
  virtual Task<> close_stdin() = 0;
  /// Tells the process the size of its terminal. Needs `ExecOptions::tty`.
  virtual Task<> resize(std::uint16_t columns, std::uint16_t rows) = 0;
};

/// Starts `command`, a program and its arguments, with no shell. The words travel in the URL, which
/// servers log: pass secrets on standard input. Throws ApiError if the server refuses.
Task<std::unique_ptr<PodProcess>> exec_in_pod(const RestClient& client, const ObjectKey& pod,
                                              const std::vector<std::string>& command,
                                              const ExecOptions& options = {});

/// Connects to a container's main process.
Task<std::unique_ptr<PodProcess>> attach_to_pod(const RestClient& client, const ObjectKey& pod,
                                                const ExecOptions& options = {});

/// The input and the limits of `run_in_pod`.
struct RunInPodOptions {
  /// The container's name. May be empty if the Pod has only one.
  std::string container{};
  /// For standard input, which is then closed if the server can do that.
  std::string input{};
  /// For the whole run. A process that is given up is not killed.
  Duration timeout = std::chrono::minutes(5);
  /// With more, in both streams together, the run is given up with PodStreamError.
  std::size_t max_output_bytes = std::size_t{16} << 20U;
};

/// How a command ended: its `exit_code`, and all that it wrote to `stdout_` and to `stderr_`.
struct CommandResult {
  int exit_code = 0;
  std::string stdout_{};
  std::string stderr_{};
};

/// Runs `command` to its end. An exit code other than 0 is a result, not an exception.
Task<CommandResult> run_in_pod(const RestClient& client, const ObjectKey& pod,
                               const std::vector<std::string>& command,
                               RunInPodOptions options = {});

}  // namespace kubeloop
