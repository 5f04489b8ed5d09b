//! Puts an envelope together. What must be fresh for each attempt is made here.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use quick_xml::escape::escape;
use sha1::{Digest as _, Sha1};
use toolkiln_base::wire::soap::{Addressing, Soap, SoapVersion, XSD, XSI};

use super::mtom::{self, Attachment};
use crate::http::Request;
use crate::random;

const WSS: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss";
const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n";
const TIMESTAMP_LIFE: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

/// An envelope without what the deployment adds.
#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    version: SoapVersion,
    action: String,
    addressing: Option<Addressing>,
    timestamp: bool,
    headers: String,
    body: String,
    /// The body as a person is shown it, if it holds a secret.
    pub(super) masked_body: Option<String>,
    attachments: Vec<Attachment>,
    mtom: bool,
}

#[derive(Clone)]
pub(crate) struct UsernameToken {
    pub(crate) user: String,
    pub(crate) password: String,
    pub(crate) digest: bool,
}

impl Envelope {
    pub(super) fn new(
        soap: &Soap,
        headers: String,
        body: String,
        attachments: Vec<Attachment>,
    ) -> Self {
        let Soap { version, timestamp, mtom, .. } = *soap;
        // WS-Addressing lets HTTP name the header's action or none, and a service refuses any other.
        let agrees = |addressing: &Addressing| addressing.action == soap.action;
        let action = soap.addressing.iter().all(agrees).then(|| soap.action.clone());
        Self {
            version,
            action: action.unwrap_or_default(),
            addressing: soap.addressing.clone(),
            timestamp,
            headers,
            body,
            masked_body: None,
            attachments,
            mtom,
        }
    }

    /// Gives `request` its body and the headers that describe it.
    pub(crate) fn seal(
        &self,
        request: &mut Request,
        token: Option<&UsernameToken>,
        more_headers: &str,
    ) {
        let xml = self.xml(&request.address, token, more_headers);
        let (media_type, action) = match self.version {
            SoapVersion::V11 => {
                request.set_header("SOAPAction", format!("\"{}\"", self.action));
                ("text/xml", String::new())
            }
            SoapVersion::V12 if self.action.is_empty() => ("application/soap+xml", String::new()),
            SoapVersion::V12 => ("application/soap+xml", format!("; action=\"{}\"", self.action)),
        };
        let (content_type, body) = if self.mtom || !self.attachments.is_empty() {
            // A part's own header names its encoding, and spyne fails on a declaration there.
            mtom::package(media_type, self.mtom, &xml, &self.attachments)
        } else {
            (format!("{media_type}; charset=utf-8"), [DECLARATION, &xml].concat().into_bytes())
        };
        request.set_header("Content-Type", format!("{content_type}{action}"));
        request.body = Some(body.into());
    }

    /// The lines that a person reads: the headers, the body with a line for each element, and the attachments.
    pub(crate) fn shown(&self, more_headers: &str) -> Vec<String> {
        let lines = |xml: &str| {
            xml.replace("><", ">\n<")
                .split('\n')
                .map(|line| format!("| {line}"))
                .collect::<Vec<_>>()
        };
        let mut shown = Vec::new();
        for (title, xml) in [
            ("SOAP header", format!("{more_headers}{}", self.headers)),
            ("SOAP body", self.masked_body.as_ref().unwrap_or(&self.body).clone()),
        ] {
            shown.extend(
                [format!("{title}:")].into_iter().chain(lines(&xml)).filter(|_| !xml.is_empty()),
            );
        }
        shown.extend(self.attachments.iter().map(Attachment::summary));
        shown
    }

    fn xml(&self, address: &str, token: Option<&UsernameToken>, more_headers: &str) -> String {
        let addressing = self.addressing.as_ref().map(|Addressing { namespace, action, reply_to }| {
            let element = |name: &str, text: &str| {
                format!("<wsa:{name} xmlns:wsa=\"{namespace}\">{}</wsa:{name}>", escape(text))
            };
            [
                element("Action", action),
                element("MessageID", &format!("urn:uuid:{}", random::uuid())),
                reply_to.as_ref().map_or_else(String::new, |to| {
                    format!("<wsa:ReplyTo xmlns:wsa=\"{namespace}\"><wsa:Address>{}</wsa:Address></wsa:ReplyTo>", escape(to))
                }),
                element("To", address),
            ]
            .concat()
        });
        let security = (token.is_some() || self.timestamp).then(|| security(token));
        let headers = [
            &addressing.unwrap_or_default(),
            &security.unwrap_or_default(),
            more_headers,
            &self.headers,
        ]
        .concat();
        let headers = if headers.is_empty() {
            headers
        } else {
            format!("<soap:Header>{headers}</soap:Header>")
        };
        around(self.version, &format!("{headers}<soap:Body>{}</soap:Body>", self.body))
    }
}

/// `content` in the element that declares the prefixes which are always in scope.
pub(super) fn around(version: SoapVersion, content: &str) -> String {
    format!(
        "<soap:Envelope xmlns:soap=\"{}\" xmlns:xsi=\"{XSI}\" xmlns:xsd=\"{XSD}\">{content}</soap:Envelope>",
        version.envelope_namespace()
    )
}

fn security(token: Option<&UsernameToken>) -> String {
    let now = jiff::Timestamp::now();
    let (created, expires) =
        (format!("{now:.0}"), format!("{:.0}", now.checked_add(TIMESTAMP_LIFE).unwrap_or(now)));
    let token = token.map(|UsernameToken { user, password, digest }| {
        let nonce = random::unique_bytes();
        let (kind, proof) = match digest {
            true => ("PasswordDigest", STANDARD.encode(Sha1::new().chain_update(nonce).chain_update(&created).chain_update(password).finalize())),
            false => ("PasswordText", escape(password).into_owned()),
        };
        format!(
            "<wsse:UsernameToken><wsse:Username>{}</wsse:Username><wsse:Password Type=\"{WSS}-username-token-profile-1.0#{kind}\">{proof}</wsse:Password>\
             <wsse:Nonce EncodingType=\"{WSS}-soap-message-security-1.0#Base64Binary\">{}</wsse:Nonce><wsu:Created>{created}</wsu:Created></wsse:UsernameToken>",
            escape(user),
            STANDARD.encode(nonce)
        )
    });
    format!(
        "<wsse:Security xmlns:wsse=\"{WSS}-wssecurity-secext-1.0.xsd\" xmlns:wsu=\"{WSS}-wssecurity-utility-1.0.xsd\" soap:mustUnderstand=\"1\">\
         <wsu:Timestamp><wsu:Created>{created}</wsu:Created><wsu:Expires>{expires}</wsu:Expires></wsu:Timestamp>{}</wsse:Security>",
        token.unwrap_or_default()
    )
}
