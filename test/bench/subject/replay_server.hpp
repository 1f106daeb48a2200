// A server that streams Pods far faster than a real one, over plain HTTP/1.1, to one watcher.
//
//     GET /api/v1/pods?watch=true&sendInitialEvents=true   the Pods, and then their updates
//     POST /updates with "COUNT PER_SECOND"                updates them in turn; 0 is at once
//     POST /expire                                         changes one Pod in 100 unseen, and ends
//                                                          the watch with 410 Gone
#pragma once

#include <chrono>
#include <cstddef>
#include <kubeloop/loop/task.hpp>
#include <string>

namespace kubeloop::bench {

/// Prints its URL once it is ready, and serves until it is cancelled.
Task<> replay_pods(std::size_t count);

/// How long ago that server sent the update with this version.
std::chrono::nanoseconds age_of_update(const std::string& resource_version);

}  // namespace kubeloop::bench
