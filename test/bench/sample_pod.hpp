#pragma once

#include <cstddef>
#include <kubeloop/api/core/v1.hpp>

namespace kubeloop::bench {

/// A running Pod as an API server stores it, with defaults and the managedFields of two managers:
/// about 9.1 kB of protobuf. Each 50 belong to one Deployment and share its images and settings,
/// and each 500 share a namespace. Names, ids, addresses and the token volume are each Pod's own.
api::core::v1::Pod sample_pod(std::size_t index);

}  // namespace kubeloop::bench
