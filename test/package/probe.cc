// Tries what glibc and OpenSSL load only as a program runs, and prints what came of each.
#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/evp.h>
#include <openssl/x509_vfy.h>
#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

int answer();

namespace {

/// Answers one question for an address with 127.1.2.3.
void* serve_dns(void* socket) {
  const int server = *static_cast<int*>(socket);
  const std::array<unsigned char, 16> record{0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 127, 1, 2, 3};
  std::array<unsigned char, 512> message{};
  sockaddr asker{};
  socklen_t asker_size = sizeof asker;
  const ssize_t size = recvfrom(server, message.data(), 256, 0, &asker, &asker_size);
  if (size < 0) return nullptr;
  message[2] = 0x81;
  message[3] = 0x80;
  message[7] = 1;
  std::memcpy(message.data() + size, record.data(), record.size());
  sendto(server, message.data(), size + record.size(), 0, &asker, asker_size);
  // This unwinds the stack, for which glibc opens libgcc.
  pthread_exit(nullptr);
}

bool looks_up_a_host() {
  int server = socket(AF_INET, SOCK_DGRAM, 0);
  const sockaddr_in address{AF_INET, htons(53), {htonl(INADDR_LOOPBACK)}, {}};
  if (bind(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return false;
  pthread_t thread{};
  pthread_create(&thread, nullptr, serve_dns, &server);
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (getaddrinfo("database.test", "443", &wanted, &found) != 0) return false;
  pthread_join(thread, nullptr);
  return reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr == inet_addr("127.1.2.3");
}

bool trusts_authorities() {
  // They must be where this OpenSSL looks by itself, too.
  unsetenv("SSL_CERT_FILE");
  X509_STORE* store = X509_STORE_new();
  X509_STORE_set_default_paths(store);
  return sk_X509_OBJECT_num(X509_STORE_get0_objects(store)) > 100;
}

void report(const char* claim, bool holds) { std::printf("%s: %s\n", claim, holds ? "yes" : "no"); }

}  // namespace

int main() {
  const passwd* user = getpwuid(getuid());
  std::printf("%s %u\n", user ? user->pw_name : "unknown", getuid());
  report("library", answer() == 42);
  report("dns", looks_up_a_host());
  report("authorities", trusts_authorities());
  report("provider", EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr) != nullptr);
  report("read-only", std::fopen("/tmp/file", "w") == nullptr);
}
