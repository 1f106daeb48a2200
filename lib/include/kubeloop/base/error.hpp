#pragma once

#include <kubeloop/base/compiler.hpp>
#include <stdexcept>

namespace kubeloop {

/// The base of every failure that kubeloop reports. A message says what was tried, on what and why
/// it failed, and never holds a credential or a Secret's data. Cancellation is not an Error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked for something that can never work. Nothing was sent.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// Text or bytes are malformed, or do not fit the type that they were read as.
class DecodeError : public Error {
 public:
  using Error::Error;
};

/// A deadline passed. A write that timed out may still have happened.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

}  // namespace kubeloop
