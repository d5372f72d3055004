//! What `sslmode` and the settings beside it ask of TLS. Nothing here touches the process's own
//! provider of cryptography, which belongs to the program that we are part of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, version};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{Roots, Verifier};
use super::settings::{Parameters, refuse};
use super::system::CERTIFICATE_FOLDER;
use crate::{Error, Result};

/// An `sslmode`, from the weakest up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl TlsMode {
    pub fn of(settings: &Parameters) -> Result<Self> {
        Ok(match settings.get("sslmode").unwrap_or_default() {
            "disable" => Self::Disable,
            "allow" => Self::Allow,
            "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => {
                return Err(refuse(
                    "sslmode is disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        })
    }

    /// The ways to connect, in the order in which they are tried.
    pub fn ways(self) -> &'static [SslMode] {
        match self {
            Self::Disable => &[SslMode::Disable],
            Self::Allow => &[SslMode::Disable, SslMode::Require],
            Self::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        }
    }
}

pub(super) fn connector(
    settings: &Parameters,
    mode: TlsMode,
    way: SslMode,
) -> Result<MakeRustlsConnect> {
    #[allow(
        deprecated,
        reason = "the provider that the package builds; it lacks only post-quantum keys"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let uses_tls = way != SslMode::Disable;
    let verifier = Verifier {
        algorithms: provider.signature_verification_algorithms,
        roots: if uses_tls { roots(settings, mode)? } else { None },
        checks_name: mode == TlsMode::VerifyFull,
    };
    let versions: &[_] = match settings.get("ssl_min_protocol_version") {
        Some(least) if least.eq_ignore_ascii_case("TLSv1.3") => &[&version::TLS13],
        _ => &[&version::TLS13, &version::TLS12],
    };
    let builder =
        ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(versions);
    let builder = builder.map_err(|error| Error::external("cannot set up TLS", error))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match file(settings, "sslcert", "postgresql.crt").filter(|_| uses_tls) {
        Some(path) => {
            builder.with_client_cert_resolver(Arc::new(identity(settings, &path, &provider)?))
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn file(settings: &Parameters, keyword: &str, default: &str) -> Option<PathBuf> {
    settings.file(keyword, Path::new(CERTIFICATE_FOLDER).join(default))
}

/// Who must have signed the server's certificate. A mode that may go without TLS gains nothing from
/// checking one.
fn roots(settings: &Parameters, mode: TlsMode) -> Result<Option<Roots>> {
    Ok(match file(settings, "sslrootcert", "root.crt") {
        _ if mode < TlsMode::Require => None,
        None if mode == TlsMode::Require => None,
        Some(path) if path != Path::new("system") => {
            if let Some(list) = file(settings, "sslcrl", "root.crl") {
                return Err(Error::invalid(format!(
                    "revocation lists, such as {list:?}, are not supported"
                )));
            }
            Some(Roots::chosen(certificates(&path)?))
        }
        _ => Some(Roots::public(rustls_native_certs::load_native_certs().certs)),
    })
}

/// The certificate that we show the server, with its key.
fn identity(
    settings: &Parameters,
    path: &Path,
    provider: &CryptoProvider,
) -> Result<SingleCertAndKey> {
    let key = file(settings, "sslkey", "postgresql.key")
        .and_then(|it| PrivateKeyDer::from_pem_file(it).ok());
    let key =
        key.and_then(|key| provider.key_provider.load_private_key(key).ok()).ok_or_else(|| {
            Error::invalid(format!(
                "{path:?} needs its key in sslkey, as a PEM file with no passphrase"
            ))
        })?;
    Ok(CertifiedKey::new(certificates(path)?, key).into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(path).map_err(Error::io("read", path))?;
    let found: Vec<_> = CertificateDer::pem_slice_iter(&text).flatten().collect();
    if found.is_empty() {
        return Err(Error::invalid(format!("{path:?} holds no PEM certificate")));
    }
    Ok(found)
}
