// Reads PEM text into OpenSSL's objects.
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>

#include <cstddef>
#include <kubeloop/base/error.hpp>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

template <class T>
using OpensslOwned = std::unique_ptr<T, void (*)(T*)>;

/// Throws InvalidArgument if it is too long.
inline OpensslOwned<BIO> open_pem(std::string_view pem) {
  constexpr std::size_t max_pem_bytes = std::size_t{16} << 20U;
  if (pem.size() > max_pem_bytes) throw InvalidArgument("PEM data is over the limit of 16 MiB");
  OpensslOwned<BIO> source(
      BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())), &BIO_free_all);
  if (!source) throw std::bad_alloc();
  return source;
}

// Without this, OpenSSL would ask for a pass phrase at the terminal.
inline int refuse_pass_phrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) {
  return -1;
}

/// The first `limit` that `read` accepts. Like kubectl, it passes over whatever is not sound.
template <class T>
std::vector<OpensslOwned<T>> read_pem_blocks(std::string_view pem, std::size_t limit,
                                             T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                             void (*release)(T*)) {
  const OpensslOwned<BIO> source = open_pem(pem);
  std::vector<OpensslOwned<T>> parts;
  while (parts.size() < limit && BIO_eof(source.get()) == 0) {
    const auto left = BIO_ctrl_pending(source.get());
    T* part = read(source.get(), nullptr, refuse_pass_phrase, nullptr);
    if (part != nullptr) parts.emplace_back(part, release);
    if (BIO_ctrl_pending(source.get()) == left) break;
  }
  ERR_clear_error();
  return parts;
}

}  // namespace kubeloop::detail
