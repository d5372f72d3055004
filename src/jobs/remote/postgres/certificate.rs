//! Judges a server's certificate.
//!
//! PostgreSQL's manual has people make certificates that the web's rules, which rustls follows, do
//! not admit: self-signed ones, ones of version 1, and ones that name their host only as their
//! subject. They are accepted where no check is asked for, and against roots that the user chose.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

#[derive(Debug)]
pub(super) struct Verifier {
    pub algorithms: WebPkiSupportedAlgorithms,
    /// With none, any certificate will do.
    pub roots: Option<Roots>,
    pub checks_name: bool,
}

#[derive(Debug)]
pub(super) struct Roots {
    store: RootCertStore,
    /// The same certificates, if the user chose them.
    chosen: Option<Vec<Certificate>>,
}

impl Roots {
    pub fn public(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates);
        Self { store, chosen: None }
    }

    pub fn chosen(certificates: Vec<CertificateDer<'static>>) -> Self {
        let chosen = certificates.iter().filter_map(|it| parse(it).ok()).collect();
        Self { chosen: Some(chosen), ..Self::public(certificates) }
    }
}

impl Verifier {
    /// Whether the certificate is the root itself, or is of version 1 and signed by it. Such a one
    /// has no extensions, so its signature and its dates are all that there is to check.
    fn is_vouched_for(&self, own: &Certificate, root: &Certificate) -> bool {
        let contents = &own.tbs_certificate;
        let is_signed = |bytes: Vec<u8>| {
            has_signed(root, self.algorithms.all, &bytes, own.signature.raw_bytes())
        };
        own == root
            || (contents.version == Version::V1
                && contents.issuer == root.tbs_certificate.subject
                && contents.to_der().is_ok_and(is_signed))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _revocation: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(Roots { store, chosen }) = &self.roots else {
            return Ok(ServerCertVerified::assertion());
        };
        let (own, by_web_rules) =
            (parse(certificate)?, || ParsedCertificate::try_from(certificate));
        if chosen.iter().flatten().any(|root| self.is_vouched_for(&own, root)) {
            check_dates(&own, now)?;
        } else if own.tbs_certificate.version == Version::V1 {
            return Err(CertificateError::UnknownIssuer.into());
        } else {
            let all = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &by_web_rules()?,
                store,
                intermediates,
                now,
                all,
            )?;
        }
        let mut extensions = own.tbs_certificate.extensions.iter().flatten();
        // Anyone can have a public authority sign for a name of their own, so that is always checked.
        if chosen.is_none()
            || self.checks_name && extensions.any(|it| it.extn_id == ID_CE_SUBJECT_ALT_NAME)
        {
            verify_server_name(&by_web_rules()?, name)?;
        } else if self.checks_name && !has_subject(&own, name) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = scheme.map_or(&[][..], |(_, algorithms)| algorithms);
        match has_signed(&parse(certificate)?, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}

/// Whether the certificate's key made the signature, by one of the algorithms that are for its kind.
fn has_signed(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    let kind = key.algorithm.to_der().unwrap_or_default();
    let mut algorithms = algorithms.iter().filter(|it| kind.ends_with(&it.public_key_alg_id()));
    algorithms.any(|it| {
        it.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate.validity;
    let [first, last] =
        [validity.not_before, validity.not_after].map(|it| it.to_unix_duration().as_secs());
    match now.as_secs() {
        now if now < first => Err(CertificateError::NotValidYet),
        now if now > last => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// Whether the subject's common name is the host's. A leading `*` stands for one label.
fn has_subject(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let host = host.to_str();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let mut parts = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    parts.find(|part| part.oid == COMMON_NAME).is_some_and(|name| {
        let is_it = |host: &str| name.value.value().eq_ignore_ascii_case(host.as_bytes());
        is_it(&host) || wildcard.as_deref().is_some_and(is_it)
    })
}
