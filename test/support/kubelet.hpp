#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/channel.hpp>
#include <string>
#include <vector>

namespace kubeloop::test {

/// Answers for Pods as a kubelet does over WebSockets, under a kubelet's paths or an API server's.
///
/// Its programs are `echo WORDS...`, `cat`, `exit CODE`, `size` (which prints the terminal's next
/// size), `yes`, `sleep`, and `status TEXT` (which ends with that on the status channel). Attaching
/// gives `cat`. Port 7 echoes, port 13 says one line and closes, and no other port is open.
class Kubelet final : public RoundTripper {
 public:
  bool speaks_v5 = true;
  /// A log that is followed goes on with what is sent here, until this is closed.
  Channel<std::string> later_log{16};
  std::string log = "first\nsecond\n";

  std::vector<std::string> targets;
  int open_sockets = 0;

  Task<HttpResponse> round_trip(HttpRequest request) override;

 private:
  Task<> count_open(Task<> serving);
};

}  // namespace kubeloop::test
