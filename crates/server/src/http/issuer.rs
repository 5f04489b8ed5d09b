//! An identity provider's metadata and signing keys, and the tokens that they vouch for.

use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde_json::Value;
use toolkiln_runtime::{Endpoint, Metadata};

use crate::outbound;
use crate::team::{OAuth, SecureUrl};

/// A key that the provider has withdrawn is still taken for at most this long, while it can be reached.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// And for this long when it cannot.
const USABLE_FOR: Duration = Duration::from_secs(3600);
/// Made-up key ids cannot make the server hammer its provider.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const LEEWAY_SECONDS: u64 = 5;

pub(super) enum Rejection {
    Invalid(&'static str),
    NoKeys,
}

/// The provider that the settings named last. Its keys outlive a reload.
#[derive(Default)]
pub(super) struct Known(Mutex<Option<Arc<Issuer>>>);

impl Known {
    pub(super) fn of(&self, oauth: &OAuth) -> Arc<Issuer> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.take_if(|it| it.url != oauth.issuer || it.jwks_url != oauth.jwks_url);
        let (url, jwks_url) = (&oauth.issuer, &oauth.jwks_url);
        let new = || {
            let (keys, last_try) = Default::default();
            Arc::new(Issuer { url: url.clone(), jwks_url: jwks_url.clone(), keys, last_try })
        };
        known.get_or_insert_with(new).clone()
    }
}

pub(super) struct Issuer {
    url: SecureUrl,
    jwks_url: Option<SecureUrl>,
    keys: RwLock<Option<Arc<Keys>>>,
    /// When the latest fetch began. Held during one, so that there is one at a time.
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

struct Keys {
    all: Vec<Key>,
    fetched: Instant,
}

struct Key {
    id: Option<String>,
    algorithm: Option<Value>,
    decoding: DecodingKey,
}

impl Key {
    /// One key of a kind that is unknown here must not cost the others.
    fn read(jwk: &Value) -> Option<Self> {
        let decoding =
            DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(jwk.clone()).ok()?).ok()?;
        let signs = jwk.get("use").is_none_or(|purpose| purpose == "sig")
            && jwk["key_ops"].as_array().is_none_or(|all| all.iter().any(|it| it == "verify"));
        // A shared secret that is published proves nothing.
        (signs && decoding.family() != AlgorithmFamily::Hmac).then(|| Self {
            id: jwk["kid"].as_str().map(str::to_owned),
            algorithm: jwk.get("alg").cloned(),
            decoding,
        })
    }

    fn fits(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.decoding.family() == header.alg.family()
            && self.algorithm.as_ref().is_none_or(|own| *own == serde_json::json!(header.alg))
    }
}

/// An issuer signs other things with the same keys, such as notices of a logout (RFC 8725). RFC 9068
/// has `at+jwt`, and many providers write `JWT`.
fn may_be_access_token(typ: &str) -> bool {
    let typ = typ.to_ascii_lowercase();
    matches!(typ.trim_start_matches("application/"), "at+jwt" | "jwt" | "jose")
}

impl Issuer {
    /// The claims of a token that this provider signed for this server, and that is in force.
    pub(super) async fn verify(
        self: Arc<Self>,
        token: &str,
        oauth: &OAuth,
    ) -> Result<Value, Rejection> {
        let header = jsonwebtoken::decode_header(token);
        let header = header.map_err(|_| Rejection::Invalid("the token is not a signed JWT"))?;
        if header.crit.is_some() || header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Rejection::Invalid("the token is signed in a way that is not taken"));
        }
        if !header.typ.as_deref().is_none_or(may_be_access_token) {
            return Err(Rejection::Invalid("the token's `typ` is not that of an access token"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.set_issuer(&[self.url.as_str()]);
        rules.set_audience(&[&oauth.audience]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);
        let keys = self.keys_for(&header).await.ok_or(Rejection::NoKeys)?;
        let mut cause = "the token is not signed by a key of the issuer";
        for key in keys.all.iter().filter(|key| key.fits(&header)) {
            cause = match jsonwebtoken::decode::<Value>(token, &key.decoding, &rules) {
                // Taking it without the proof that it is bound to would undo that binding.
                Ok(token) if token.claims.get("cnf").is_some() => {
                    "the token is bound to a key, and only bearer tokens are taken"
                }
                Ok(token) => return Ok(token.claims),
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => "the token has expired",
                    ErrorKind::ImmatureSignature => "the token is not valid yet",
                    ErrorKind::InvalidAudience => {
                        "the token is for another audience than `team.oauth.audience`"
                    }
                    ErrorKind::InvalidIssuer => {
                        "the token is from another issuer than `team.oauth.issuer`"
                    }
                    ErrorKind::MissingRequiredClaim(_) => "the token lacks `exp`, `iss` or `aud`",
                    _ => cause,
                },
            };
        }
        Err(Rejection::Invalid(cause))
    }

    fn held(&self) -> Option<Arc<Keys>> {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        keys.clone().filter(|keys| keys.fetched.elapsed() < USABLE_FOR)
    }

    async fn keys_for(self: Arc<Self>, header: &Header) -> Option<Arc<Keys>> {
        let Some(keys) = self.held().filter(|keys| keys.all.iter().any(|key| key.fits(header)))
        else {
            self.refresh(Instant::now()).await;
            return self.held();
        };
        // A slow provider holds up no caller whose key is known.
        if keys.fetched.elapsed() >= FRESH_FOR && self.last_try.try_lock().is_ok() {
            tokio::spawn(async move { self.refresh(Instant::now()).await });
        }
        Some(keys)
    }

    /// Ends once a fetch has been tried that began after `asked`.
    async fn refresh(&self, asked: Instant) {
        let mut last_try = self.last_try.lock().await;
        match *last_try {
            Some(last) if last >= asked => return,
            Some(last) => tokio::time::sleep_until((last + LEAST_PAUSE).into()).await,
            None => {}
        }
        *last_try = Some(Instant::now());
        match self.fetch().await {
            Ok(keys) => {
                *self.keys.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(keys))
            }
            Err(cause) => tracing::warn!(cause, "the identity provider's keys cannot be fetched"),
        }
    }

    async fn fetch(&self) -> Result<Keys, String> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.endpoint("jwks_uri").await?,
        };
        let (status, set) = outbound::send(|client| client.get(url.as_str())).await?;
        let keys = set["keys"].as_array().filter(|_| status.is_success());
        let keys = keys.ok_or_else(|| format!("it answered {status} with no key set"))?;
        Ok(Keys { all: keys.iter().filter_map(Key::read).collect(), fetched: Instant::now() })
    }

    pub(super) async fn metadata(&self) -> Result<Metadata, String> {
        let get = |url: String| async move {
            let (status, json) = outbound::send(|client| client.get(url)).await?;
            Ok::<_, String>((status.as_u16(), json))
        };
        let issuer = Endpoint::try_from(self.url.as_str().to_owned())?;
        let found = Metadata::discover(&issuer, get).await?;
        let metadata = found.map_err(|status| format!("it has no metadata (status {status})"))?;
        match metadata.issuer() {
            own if own == self.url.as_str() => Ok(metadata),
            own => Err(format!(
                "its metadata names the issuer {own:?}, which `team.oauth.issuer` must equal"
            )),
        }
    }

    /// A URL in the provider's metadata.
    pub(super) async fn endpoint(&self, name: &str) -> Result<SecureUrl, String> {
        endpoint_in(&self.metadata().await?, name)
    }
}

pub(super) fn endpoint_in(metadata: &Metadata, name: &str) -> Result<SecureUrl, String> {
    let url = metadata.text(name).unwrap_or_default().to_owned();
    url.try_into().map_err(|_| format!("its metadata has no secure `{name}`"))
}
