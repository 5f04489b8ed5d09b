//! Reads what WS-Policy demands of a client.

use foldhash::HashMap;

use super::files::{Element, Files};

const ADDRESSING: &str = "http://www.w3.org/2005/08/addressing";
pub(super) const ADDRESSING_2004: &str = "http://schemas.xmlsoap.org/ws/2004/08/addressing";
/// How many assertions are looked at for one operation, since policies may refer to each other.
const MAX_STEPS: usize = 10_000;

/// Assertions that toolkiln cannot meet, with what they ask for.
const UNMET: &[(&[&str], &str)] = &[
    (
        &[
            "AsymmetricBinding",
            "EndorsingSupportingTokens",
            "SignedElements",
            "SignedEndorsingSupportingTokens",
            "SignedParts",
            "SymmetricBinding",
        ],
        "a signature",
    ),
    (&["ContentEncryptedElements", "EncryptedElements", "EncryptedParts"], "message encryption"),
    (
        &[
            "IssuedToken",
            "KerberosToken",
            "SamlToken",
            "SecureConversationToken",
            "SpnegoContextToken",
            "X509Token",
        ],
        "a security token that is not a user name",
    ),
    (&["RequireClientCertificate"], "a client certificate"),
    (
        &[
            "DigestAuthentication",
            "HttpDigestAuthentication",
            "NegotiateAuthentication",
            "NtlmAuthentication",
        ],
        "an HTTP challenge",
    ),
    (&["RMAssertion"], "reliable messaging"),
    (&["BinaryEncoding"], "a binary encoding"),
];

#[derive(Clone, Default)]
pub(super) struct Demands<'a> {
    /// The namespace of WS-Addressing.
    pub(super) addressing: Option<&'static str>,
    pub(super) username_token: Option<Element<'a>>,
    pub(super) hashed_password: bool,
    pub(super) basic: Option<Element<'a>>,
    pub(super) timestamp: bool,
    pub(super) mtom: bool,
    pub(super) unmet: Vec<(Element<'a>, &'static str)>,
}

pub(super) struct Policies<'a>(HashMap<&'a str, Element<'a>>);

impl<'a> Policies<'a> {
    pub(super) fn new(files: &Files<'a>) -> Self {
        let policies =
            files.roots().flat_map(Element::children).filter(|element| element.local() == "Policy");
        Self(
            policies
                .filter_map(|policy| {
                    Some((policy.attribute("Id").or(policy.attribute("Name"))?, policy))
                })
                .collect(),
        )
    }

    /// What is attached to `subjects`, such as one operation, beside what `outer` demands of all.
    pub(super) fn demands(
        &self,
        outer: &Demands<'a>,
        subjects: &[Option<Element<'a>>],
    ) -> Demands<'a> {
        let (mut demands, mut steps) = (outer.clone(), MAX_STEPS);
        for subject in subjects.iter().flatten() {
            for uri in subject.attribute("PolicyURIs").unwrap_or_default().split_whitespace() {
                self.referenced(uri, *subject, &mut demands, &mut steps);
            }
            for attached in subject.children().filter(|child| {
                matches!(child.local(), "Policy" | "PolicyReference" | "UsingAddressing")
            }) {
                self.assertion(attached, &mut demands, &mut steps);
            }
        }
        demands
    }

    fn referenced(&self, uri: &str, at: Element<'a>, demands: &mut Demands<'a>, steps: &mut usize) {
        match self.0.get(uri.trim_start_matches('#')) {
            // Each reference is paid for dearly, which also bounds how deep they go.
            Some(policy) => {
                *steps = steps.saturating_sub(MAX_STEPS / 50);
                self.assertion(*policy, demands, steps);
            }
            None => demands.unmet.push((at, "what a policy says that is not in the document")),
        }
    }

    fn assertion(&self, element: Element<'a>, demands: &mut Demands<'a>, steps: &mut usize) {
        element.consume();
        *steps = steps.saturating_sub(1);
        if *steps == 0 || element.is_true("Optional") {
            return;
        }
        if let Some((_, what)) = UNMET.iter().find(|(names, _)| names.contains(&element.local())) {
            return demands.unmet.push((element, what));
        }
        match element.local() {
            "PolicyReference" => {
                return self.referenced(
                    element.attribute("URI").unwrap_or_default(),
                    element,
                    demands,
                    steps,
                );
            }
            "ExactlyOne" => {
                let alternative = |child| {
                    let mut with = demands.clone();
                    self.assertion(child, &mut with, steps);
                    with
                };
                if let Some(best) =
                    element.children().map(alternative).min_by_key(|with| with.unmet.len())
                {
                    *demands = best;
                }
                return;
            }
            "UsingAddressing" | "Addressing" => {
                demands.addressing = Some(if element.namespace().contains("2004/08") {
                    ADDRESSING_2004
                } else {
                    ADDRESSING
                })
            }
            "UsernameToken" => demands.username_token = Some(element),
            "HashPassword" => demands.hashed_password = true,
            "BasicAuthentication" | "HttpBasicAuthentication" => demands.basic = Some(element),
            "IncludeTimestamp" => demands.timestamp = true,
            "MTOM" | "OptimizedMimeSerialization" => demands.mtom = true,
            "HttpsToken" if element.is_true("RequireClientCertificate") => {
                demands.unmet.push((element, "a client certificate"))
            }
            _ => {}
        }
        element.children().for_each(|child| self.assertion(child, demands, steps));
    }
}
