#include "broker/net/tls_context.hpp"

#include "broker/config/option_values.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <system_error>

namespace troupe {

namespace {

std::expected<void, error> check_tls_option(bool succeeded, std::string_view option,
                                            std::string_view value) {
  if (!succeeded)
    return make_error("cannot use {} '{}': {}", option, value, take_tls_error());
  return {};
}

std::expected<void, error> set_tls_protocols(SSL_CTX* context, std::string_view list) {
  bool allows_tls_1_2 = list.empty();
  bool allows_tls_1_3 = list.empty();
  for (const std::string& protocol : option_value::split_on_whitespace(list)) {
    if (!equals_ignore_case(protocol, "TLSV1.2") && !equals_ignore_case(protocol, "TLSV1.3"))
      return make_error("tls-protocols can have only TLSv1.2 and TLSv1.3, not '{}'", protocol);
    allows_tls_1_2 |= equals_ignore_case(protocol, "TLSV1.2");
    allows_tls_1_3 |= equals_ignore_case(protocol, "TLSV1.3");
  }
  SSL_CTX_set_min_proto_version(context, allows_tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, allows_tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  return {};
}

/// `prefix` is the common prefix of the option names, for error messages.
std::expected<void, error> load_tls_identity(SSL_CTX* context, std::string_view prefix,
                                             const std::string& cert_file,
                                             const std::string& key_file, std::string password) {
  if (cert_file.empty() || key_file.empty())
    return make_error("TLS needs both {0}-cert-file and {0}-key-file", prefix);
  TRY(check_tls_option(SSL_CTX_use_certificate_chain_file(context, cert_file.c_str()) == 1,
                       fmt::format("{}-cert-file", prefix), cert_file));
  // Set even if it is empty, or OpenSSL would prompt on the terminal.
  SSL_CTX_set_default_passwd_cb_userdata(context, password.data());
  const bool loaded =
      SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  return check_tls_option(loaded, fmt::format("{}-key-file", prefix), key_file);
}

std::expected<void, error> use_dh_parameters(SSL_CTX* context, const std::string& path) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file{BIO_new_file(path.c_str(), "r"), BIO_free};
  EVP_PKEY* parameters = file ? PEM_read_bio_Parameters(file.get(), nullptr) : nullptr;
  const bool is_set = parameters != nullptr && SSL_CTX_set0_tmp_dh_pkey(context, parameters) == 1;
  if (!is_set)
    EVP_PKEY_free(parameters);
  return check_tls_option(is_set, "tls-dh-params-file", path);
}

bool has_ca_option(const tls_options& settings) {
  return !settings.tls_ca_file.empty() || !settings.tls_ca_directory.empty();
}

std::expected<tls_context, error> make_context(const SSL_METHOD* method,
                                               const tls_options& settings) {
  ERR_clear_error();
  tls_context owned_context{SSL_CTX_new(method), SSL_CTX_free};
  SSL_CTX* context = owned_context.get();
  if (context == nullptr)
    return make_error("cannot start TLS: {}", take_tls_error());
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  TRY(set_tls_protocols(context, settings.tls_protocols));
  const auto apply_option = [&](std::string_view option, const std::string& value, auto* setter) {
    return check_tls_option(value.empty() || setter(context, value.c_str()) == 1, option, value);
  };
  TRY(apply_option("tls-ciphers", settings.tls_ciphers, SSL_CTX_set_cipher_list));
  TRY(apply_option("tls-ciphersuites", settings.tls_ciphersuites, SSL_CTX_set_ciphersuites));
  TRY(apply_option("tls-ca-cert-file", settings.tls_ca_file, SSL_CTX_load_verify_file));
  TRY(apply_option("tls-ca-cert-dir", settings.tls_ca_directory, SSL_CTX_load_verify_dir));
  return owned_context;
}

void set_up_sessions(SSL_CTX* context, const tls_options& settings) {
  constexpr unsigned char application[] = "troupe";
  SSL_CTX_set_session_id_context(context, application, sizeof application);
  SSL_CTX_sess_set_cache_size(context, settings.tls_session_cache_size);
  SSL_CTX_set_timeout(context, settings.tls_session_cache_seconds);
  if (!settings.tls_session_caching) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }
}

} // namespace

std::expected<tls_context, error> make_server_tls(const tls_options& settings) {
  tls_context owned_context = TRY(make_context(TLS_server_method(), settings));
  SSL_CTX* context = owned_context.get();
  TRY(load_tls_identity(context, "tls", settings.tls_cert_file, settings.tls_key_file,
                        settings.tls_key_password));
  if (settings.tls_auth_clients != "no") {
    if (!has_ca_option(settings))
      return error{"checking clients' certificates needs tls-ca-cert-file or tls-ca-cert-dir. Set "
                   "one, or tls-auth-clients no."};
    const int required_flag =
        settings.tls_auth_clients == "yes" ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | required_flag, nullptr);
  }
  if (!settings.tls_dh_file.empty())
    TRY(use_dh_parameters(context, settings.tls_dh_file));
  if (settings.tls_prefer_server_ciphers)
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  set_up_sessions(context, settings);
  return owned_context;
}

std::expected<tls_context, error> make_client_tls(const tls_options& settings) {
  tls_context owned_context = TRY(make_context(TLS_client_method(), settings));
  SSL_CTX* context = owned_context.get();
  if (!settings.tls_client_cert_file.empty() || !settings.tls_client_key_file.empty())
    TRY(load_tls_identity(context, "tls-client", settings.tls_client_cert_file,
                          settings.tls_client_key_file, settings.tls_client_key_password));
  else if (!settings.tls_cert_file.empty())
    TRY(load_tls_identity(context, "tls", settings.tls_cert_file, settings.tls_key_file,
                          settings.tls_key_password));
  if (!has_ca_option(settings))
    SSL_CTX_set_default_verify_paths(context);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return owned_context;
}

std::string take_tls_error() {
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code))
    return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown OpenSSL error";
}

} // namespace troupe
