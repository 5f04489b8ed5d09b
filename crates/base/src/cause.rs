//! Why a request failed, in words that are safe to show. The outer errors of an HTTP client repeat
//! the URL, which may hold a secret.

use std::error::Error;

/// None if `error` has no cause but itself.
pub fn innermost(error: &dyn Error) -> Option<String> {
    std::iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string)
}

pub fn of_request(error: &dyn Error) -> String {
    innermost(error).unwrap_or_else(|| "the request failed".to_owned())
}
