#include <charconv>
#include <kubeloop/client/pod_exec.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/json.hpp>

#include "base/quote.hpp"
#include "client/pod_channels.hpp"
#include "object/json_text_decoder.hpp"

namespace kubeloop {
namespace {

std::optional<int> exit_code_in_status(const Status& status) {
  if (status.status == "Success") return 0;
  if (status.reason != "NonZeroExitCode" || !status.details) return std::nullopt;
  for (const StatusCause& cause : status.details->causes) {
    // Windows' exit codes use all 32 bits.
    std::int64_t code = 0;
    const char* end = cause.message.data() + cause.message.size();
    const auto parsed = std::from_chars(cause.message.data(), end, code);
    const bool sound = parsed.ec == std::errc() && parsed.ptr == end && static_cast<int>(code) != 0;
    if (cause.reason == "ExitCode" && sound) return static_cast<int>(code);
  }
  return std::nullopt;
}

class ChannelProcess final : public PodProcess {
 public:
  ChannelProcess(std::unique_ptr<detail::PodChannels> channels, const ExecOptions& options)
      : channels_(std::move(channels)), stdin_open_(options.stdin_), tty_(options.tty) {}

  Task<std::optional<ProcessOutput>> read() override {
    while (auto message = co_await next_message()) {
      if (message->channel == status_channel) note_status(message->bytes);
      if (message->channel != stdout_channel && message->channel != stderr_channel) continue;
      using enum ProcessOutput::Stream;
      co_return ProcessOutput{.stream = message->channel == stdout_channel ? stdout_ : stderr_,
                              .bytes = std::move(message->bytes)};
    }
    exit_code_ = exit_code_from_status();
    co_return std::nullopt;
  }

  Task<int> wait() override {
    while (!exit_code_) co_await read();
    co_return *exit_code_;
  }

  Task<> write(std::string bytes) override {
    if (!stdin_open_) {
      throw InvalidArgument(channels_->failure(
          "standard input has been closed, or was not asked for with ExecOptions::stdin_"));
    }
    co_await channels_->write(stdin_channel, std::move(bytes));
  }

  [[nodiscard]] bool can_close_stdin() const override {
    return channels_->protocol() == detail::channel_protocol_v5;
  }

  Task<> close_stdin() override {
    if (!stdin_open_) co_return;
    if (!can_close_stdin()) {
      throw PodStreamError(channels_->failure(
          "this server cannot close standard input, which takes Kubernetes 1.30. Use a command "
          "that knows where its input ends, such as `head -c SIZE`"));
    }
    stdin_open_ = false;
    co_await channels_->write(close_channel, std::string(1, stdin_channel));
  }

  Task<> resize(std::uint16_t columns, std::uint16_t rows) override {
    // With no terminal nobody takes the message, and the server then reads nothing more.
    if (!tty_) throw InvalidArgument(channels_->failure("resizing needs ExecOptions::tty"));
    std::string size = write_json(JsonObject{{"Width", columns}, {"Height", rows}});
    co_await channels_->write(resize_channel, std::move(size));
  }

 private:
  static constexpr std::uint8_t stdin_channel = 0;
  static constexpr std::uint8_t stdout_channel = 1;
  static constexpr std::uint8_t stderr_channel = 2;
  static constexpr std::uint8_t status_channel = 3;
  static constexpr std::uint8_t resize_channel = 4;
  static constexpr std::uint8_t close_channel = 255;

  Task<std::optional<detail::PodChannels::Message>> next_message() {
    std::optional<detail::PodChannels::Message> message;
    try {
      if (!ended_) message = co_await channels_->read();
    } catch (const TransportError&) {
      // The status comes last, and a server that has input left unread then resets the connection.
      if (status_.empty()) throw;
    }
    ended_ = !message;
    co_return message;
  }

  void note_status(const std::string& bytes) {
    constexpr std::size_t max_status_size = std::size_t{1} << 20U;
    status_.append(bytes, 0, max_status_size - status_.size());
  }

  [[nodiscard]] int exit_code_from_status() const {
    Status status;
    try {
      status = detail::from_json_text<Status>(status_);
    } catch (const DecodeError&) {
      status.message = status_;
    }
    if (const auto code = exit_code_in_status(status)) return *code;
    throw PodStreamError(channels_->failure(
        status.message.empty() ? "the stream ended without saying how the process did"
                               : detail::printable(status.message.substr(0, 2048))));
  }

  std::unique_ptr<detail::PodChannels> channels_;
  std::string status_;
  std::optional<int> exit_code_;
  bool stdin_open_;
  bool tty_;
  bool ended_ = false;
};

RestRequest process_request(const ObjectKey& pod, std::string_view subresource,
                            const ExecOptions& options) {
  const bool own_stderr = options.stderr_ && !options.tty;
  if (!options.stdin_ && !options.stdout_ && !own_stderr) {
    throw InvalidArgument("a process in a Pod needs at least one of its streams connected");
  }
  RestRequest request = detail::pod_request(pod, subresource, options.call);
  if (!options.container.empty()) request.query("container", options.container);
  if (options.stdin_) request.query("stdin", "true");
  if (options.stdout_) request.query("stdout", "true");
  if (own_stderr) request.query("stderr", "true");
  if (options.tty) request.query("tty", "true");
  request.web_socket(
      {std::string(detail::channel_protocol_v5), std::string(detail::channel_protocol_v4)});
  return request;
}

Task<std::unique_ptr<PodProcess>> open_pod_process(RestClient client, RestRequest request,
                                                   ExecOptions options) {
  auto channels = co_await detail::PodChannels::open(std::move(client), std::move(request));
  co_return std::make_unique<ChannelProcess>(std::move(channels), options);
}

/// One call of `run_in_pod`.
class CommandRun {
 public:
  CommandRun(std::string attempt, RunInPodOptions options)
      : attempt_(std::move(attempt)), options_(std::move(options)) {}

  static Task<CommandResult> finish(CommandRun run, Task<std::unique_ptr<PodProcess>> starting) {
    try {
      co_await with_timeout(run.options_.timeout, run.converse(std::move(starting)));
    } catch (const TimeoutError& error) {
      throw TimeoutError(run.attempt_ + ": " + error.what() +
                         (run.stdin_left_open_ ? ". It may be waiting for the end of its input, "
                                                 "which a server before Kubernetes 1.30 cannot send"
                                               : ""));
    }
    co_return std::move(run.result_);
  }

 private:
  Task<> converse(Task<std::unique_ptr<PodProcess>> starting) {
    const auto process = co_await std::move(starting);
    co_await with_task_group([&](TaskGroup& group) {
      if (!options_.input.empty()) group.spawn(feed(*process));
      return collect(*process, group);
    });
  }

  Task<> feed(PodProcess& process) {
    stdin_left_open_ = !process.can_close_stdin();
    try {
      co_await process.write(std::move(options_.input));
      if (process.can_close_stdin()) co_await process.close_stdin();
    } catch (const TransportError&) {
      // A process may end without taking all of its input. The reading side has the verdict.
      co_return;
    }
  }

  Task<> collect(PodProcess& process, TaskGroup& group) {
    std::size_t total = 0;
    while (const auto output = co_await process.read()) {
      total += output->bytes.size();
      if (total > options_.max_output_bytes) {
        throw PodStreamError(attempt_ + ": its output is over the limit of " +
                             std::to_string(options_.max_output_bytes) +
                             " bytes. Raise max_output_bytes, or stream it with exec_in_pod");
      }
      const bool is_stdout = output->stream == ProcessOutput::Stream::stdout_;
      (is_stdout ? result_.stdout_ : result_.stderr_) += output->bytes;
    }
    result_.exit_code = co_await process.wait();
    group.cancel();
  }

  std::string attempt_;
  RunInPodOptions options_;
  CommandResult result_;
  bool stdin_left_open_ = false;
};

}  // namespace

Task<std::unique_ptr<PodProcess>> exec_in_pod(const RestClient& client, const ObjectKey& pod,
                                              const std::vector<std::string>& command,
                                              const ExecOptions& options) {
  if (command.empty() || command.front().empty()) {
    throw InvalidArgument("a command for a Pod must begin with the name of a program");
  }
  RestRequest request = process_request(pod, "exec", options);
  for (const std::string& word : command) request.query("command", word);
  return open_pod_process(client, std::move(request), options);
}

Task<std::unique_ptr<PodProcess>> attach_to_pod(const RestClient& client, const ObjectKey& pod,
                                                const ExecOptions& options) {
  return open_pod_process(client, process_request(pod, "attach", options), options);
}

Task<CommandResult> run_in_pod(const RestClient& client, const ObjectKey& pod,
                               const std::vector<std::string>& command, RunInPodOptions options) {
  auto starting = exec_in_pod(client, pod, command,
                              {.container = options.container, .stdin_ = !options.input.empty()});
  // The arguments stay out of messages, since they may be secret.
  std::string attempt =
      "cannot run " + detail::quote(command.front()) + " in Pod " + detail::quote(pod.to_string());
  return CommandRun::finish({std::move(attempt), std::move(options)}, std::move(starting));
}

}  // namespace kubeloop
