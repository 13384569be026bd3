#pragma once

#include <cstdint>
#include <string>

namespace troupe {

struct tls_options {
  std::int64_t tls_port = 0;
  std::string tls_cert_file;
  std::string tls_key_file;
  std::string tls_key_password;
  std::string tls_client_cert_file;
  std::string tls_client_key_file;
  std::string tls_client_key_password;
  std::string tls_ca_file;
  std::string tls_ca_directory;
  std::string tls_dh_file;
  /// "yes", "no" or "optional".
  std::string tls_auth_clients = "yes";
  std::string tls_protocols;
  std::string tls_ciphers;
  std::string tls_ciphersuites;
  bool tls_prefer_server_ciphers = false;
  bool tls_session_caching = true;
  std::int64_t tls_session_cache_size = 20480;
  std::int64_t tls_session_cache_seconds = 300;
};

} // namespace troupe
