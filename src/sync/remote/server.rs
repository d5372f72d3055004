//! A PostgreSQL URL, and connecting to it. `sslmode` means what it does to `psql`, except that
//! there is no TLS unless it is asked for, and that `verify-ca` checks the host's name too.

use std::error::Error as _;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config, NoTls};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Server {
    config: Config,
    trust: Trust,
}

/// Who must have signed the server's certificate.
#[derive(Clone)]
enum Trust {
    Anyone,
    SystemRoots,
    RootsIn(PathBuf),
}

impl Server {
    /// Reads what follows `postgres://`.
    pub(super) fn parse(url: &str) -> Result<Self> {
        let refuse = |why: &str| Error::invalid(format!("the PostgreSQL URL is not valid: {why}"));
        // Otherwise part of a password could pass for a user or a host, and be shown.
        if url.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err(refuse("write @, / and ? within a name or password as %40, %2F and %3F"));
        }
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for parameter in query.split('&') {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value)),
                _ => others.push(parameter),
            }
        }
        let parsed = format!("postgres://{address}?{}", others.join("&")).parse::<Config>();
        let mut config = parsed.map_err(|error| match query.contains("password=") {
            true => refuse("check its parameters, and write & within a password as %26"),
            false => refuse(&explain(&error)),
        })?;
        let trust = match (roots.map(|path| path.decode_utf8_lossy()).as_deref(), mode) {
            (Some("system"), _) | (None, Some("verify-ca" | "verify-full")) => Trust::SystemRoots,
            (Some(path), _) => Trust::RootsIn(path.into()),
            (None, _) => Trust::Anyone,
        };
        config.ssl_mode(match (mode, &trust) {
            (None, Trust::Anyone) | (Some("disable"), _) => SslMode::Disable,
            (Some("allow" | "prefer"), _) => SslMode::Prefer,
            (None | Some("require" | "verify-ca" | "verify-full"), _) => SslMode::Require,
            _ => return Err(refuse("sslmode is disable, prefer, require or verify-full")),
        });
        if config.get_hosts().is_empty() {
            return Err(refuse("it names no host, as in postgres://USER@HOST/DATABASE"));
        }
        Ok(Self { config, trust })
    }

    pub(super) fn connect(&self) -> Result<Client> {
        let mut config = self.config.clone();
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("ctisam");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        let connected = match config.get_ssl_mode() {
            SslMode::Disable => config.connect(NoTls),
            _ => config.connect(self.trust.connector()?),
        };
        connected
            .map_err(|error| Error::external(format!("cannot connect to {self}"), explain(&error)))
    }
}

/// The client's error with its causes, which its own message leaves out.
pub(super) fn explain(error: &postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        let parts = [Some(refusal.message()), refusal.detail(), refusal.where_()];
        return parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    }
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("postgres://")?;
        if let Some(user) = self.config.get_user() {
            write!(f, "{user}@")?;
        }
        match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => f.write_str(name)?,
            Some(Host::Unix(folder)) => folder.display().fmt(f)?,
            None => {}
        }
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, ":{port}/{}", self.config.get_dbname().unwrap_or_default())?;
        // Options choose the schema, and two schemas are two targets.
        self.config.get_options().map_or(Ok(()), |options| write!(f, "?options={options}"))
    }
}

impl Trust {
    fn connector(&self) -> Result<MakeRustlsConnect> {
        #[allow(
            deprecated,
            reason = "the provider that the package builds; it lacks only post-quantum keys"
        )]
        let provider = crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider.clone().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::external("cannot set up TLS", error))?;
        let builder = match self {
            Self::Anyone => {
                let verifier = Arc::new(AnyCertificate(algorithms));
                builder.dangerous().with_custom_certificate_verifier(verifier)
            }
            Self::RootsIn(path) => builder.with_root_certificates(read_roots(path)?),
            Self::SystemRoots => {
                // This connector takes the process's provider. One that is there already stays.
                _ = provider.install_default();
                let found = MakeRustlsConnect::with_native_certs().map(|(connector, _)| connector);
                return found.map_err(|_| {
                    Error::invalid("this system has no root certificates; set sslrootcert=PATH")
                });
            }
        };
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }
}

fn read_roots(path: &Path) -> Result<RootCertStore> {
    let text = std::fs::read(path).map_err(Error::io("read", path))?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&text).flatten());
    if roots.is_empty() {
        return Err(Error::invalid(format!("sslrootcert {path:?} holds no PEM certificate")));
    }
    Ok(roots)
}

/// Encrypts without asking who the server is, as `sslmode=require` does everywhere.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _revocation: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
