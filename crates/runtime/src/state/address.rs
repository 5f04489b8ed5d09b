//! Where a shared store is. No error here repeats its input, which may hold a password.

use std::fmt;

use redis::{ConnectionInfo, IntoConnectionInfo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

/// A Valkey or Redis server that replicas share.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Store {
    Url(#[schemars(with = "String")] StoreUrl),
    /// Its URL is read from this variable at the start.
    Variable(String),
}

impl Store {
    /// A variable that is not set is an error: a replica that went on alone would multiply every budget.
    pub fn url(&self) -> Result<StoreUrl, String> {
        match self {
            Self::Url(url) => Ok(url.clone()),
            Self::Variable(name) => match std::env::var(name) {
                Ok(url) if !url.trim().is_empty() => {
                    url.try_into().map_err(|why| format!("{name} cannot be used: {why}"))
                }
                _ => Err(format!("{name}, which names the store, is not set")),
            },
        }
    }
}

/// It is displayed and serialized without its user and password.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct StoreUrl {
    shown: String,
    connection: Box<ConnectionInfo>,
}

impl StoreUrl {
    pub fn has_credentials(&self) -> bool {
        let settings = self.connection.redis_settings();
        settings.username().is_some() || settings.password().is_some()
    }

    pub(super) fn connection(&self) -> ConnectionInfo {
        (*self.connection).clone()
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "a store is `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or `rediss://` for TLS, with the password percent-encoded";
        let mut url = Url::parse(text.trim()).map_err(|_| FORM)?;
        // A `?` or `#` in a password would leave its start where the host should be.
        if !["redis", "rediss"].contains(&url.scheme()) || url.query().or(url.fragment()).is_some()
        {
            return Err(FORM);
        }
        let connection = url.as_str().into_connection_info().map_err(|_| FORM)?;
        url.set_password(None).and_then(|()| url.set_username("")).map_err(|()| FORM)?;
        Ok(Self { shown: url.into(), connection: Box::new(connection) })
    }
}

impl From<StoreUrl> for String {
    fn from(url: StoreUrl) -> Self {
        url.shown
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_of_a_url_holds_its_password() {
        let url = StoreUrl::try_from("rediss://app:p%40ss@[::1]:7000/2\n".to_owned()).unwrap();
        assert_eq!(url.connection.redis_settings().password(), Some("p@ss"));
        let forms = [url.to_string(), format!("{url:?}"), serde_json::to_string(&url).unwrap()];
        assert_eq!(forms.map(|form| form.replace('"', "")), ["rediss://[::1]:7000/2"; 3]);
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in [
            "",
            "localhost:6379",
            "http://localhost",
            "redis://",
            "redis:///0",
            "redis://localhost/db",
            "redis://app:12/34@localhost",
            "redis://app:12#34@localhost",
            "redis://app:12?34@localhost",
            "rediss://localhost/#insecure",
        ] {
            assert!(StoreUrl::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
