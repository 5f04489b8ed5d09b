//! Sends a request until it has an answer: redirects, retries and the deadline.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use toolkiln_base::reply;
use toolkiln_surface::{Retry, Tool};
use url::Url;

use crate::credentials::Additions;
use crate::http::Request;
use crate::transport::{Failure, Loss};
use crate::{Response, Runtime, arguments, routes};

const MAX_ATTEMPTS: u32 = 3;
const MAX_REDIRECTS: usize = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

/// How the last attempt ended.
pub(crate) struct Exchange {
    pub(crate) result: Result<Response, Failure>,
    /// Some attempt may have been carried out without our hearing of it.
    pub(crate) in_doubt: bool,
}

impl Runtime {
    pub(crate) async fn exchange(
        &self,
        tool: &Tool,
        request: &Request,
        additions: &mut Additions,
        is_cancelled: impl Fn() -> bool,
    ) -> Exchange {
        let deadline = Instant::now() + self.settings.timeout;
        let (mut attempts, mut in_doubt, mut is_renewed) = (0, false, false);
        loop {
            attempts += 1;
            let result = timeout_at(deadline, self.attempt(tool, request, additions))
                .await
                .unwrap_or(Err(Failure::TimedOut));
            if matches!(&result, Ok(response) if response.status == 401) {
                // Only a read is repeated: a 401 does not prove that nothing was done.
                let may_repeat =
                    tool.policy.retry == Retry::Safe && !is_renewed && attempts < MAX_ATTEMPTS;
                let renewal = async {
                    self.forget_tokens(additions).await
                        && may_repeat
                        && self.authorize(request, additions).await.is_ok()
                };
                is_renewed = timeout_at(deadline, renewal).await.unwrap_or(false);
                if is_renewed {
                    continue;
                }
            }
            let (may_pass, is_doubtful) = match &result {
                Ok(response) => (is_passing(response.status), leaves_doubt(response.status)),
                Err(Failure::NotSent(_)) => (true, false),
                Err(Failure::Broken(_)) => (true, true),
                Err(Failure::TimedOut) => (false, true),
                Err(Failure::BodyLost { status, loss, .. }) => (
                    *loss == Loss::Damaged && tool.policy.retry == Retry::Safe,
                    // SOAP may report a fault with any status.
                    leaves_doubt(*status) || (tool.soap_reply.is_some() && *status < 300),
                ),
            };
            in_doubt |= is_doubtful;
            let backoff =
                (FIRST_BACKOFF * 2u32.pow(attempts - 1)).mul_f32(1.0 + fastrand::f32() / 2.0);
            let pause = result.as_ref().ok().and_then(Response::retry_after).unwrap_or(backoff);
            let has_time = pause < deadline.saturating_duration_since(Instant::now());
            if !may_pass
                || tool.policy.retry == Retry::Never
                || attempts == MAX_ATTEMPTS
                || !has_time
            {
                return Exchange { result, in_doubt };
            }
            sleep(pause).await;
            if is_cancelled() {
                return Exchange { result, in_doubt };
            }
        }
    }

    /// Only a plain read follows a redirect, and only within its origin. Anything else would send
    /// a credential, or a request that a person confirmed, to a place that nobody saw. Nor does it
    /// follow one to an operation that does not run freely, or one that loses a pin or a limit.
    async fn attempt(
        &self,
        tool: &Tool,
        request: &Request,
        additions: &Additions,
    ) -> Result<Response, Failure> {
        let mut signed = additions.signed(request);
        let mut redirects = 0;
        loop {
            let response = self.transport.send(&signed, self.settings.max_response_bytes).await?;
            let may_follow = tool.policy.retry == Retry::Safe && redirects < MAX_REDIRECTS;
            let is_moved = may_follow && (300..400).contains(&response.status);
            let from = is_moved.then(|| Url::parse(&signed.url()).ok()).flatten();
            let Some((from, target)) =
                from.and_then(|from| redirect_within_origin(&from, &response).map(|to| (from, to)))
            else {
                return Ok(response);
            };
            redirects += 1;
            let mut moved = Request {
                address: target[..url::Position::AfterPath].to_owned(),
                query: Vec::new(),
                ..request.clone()
            };
            if response.status == 303 && moved.method != "HEAD" {
                (moved.method, moved.body) = ("GET".to_owned(), None);
            }
            let (from, to) = ((signed.method.as_str(), &from), (moved.method.as_str(), &target));
            let origin = target.origin().ascii_serialization();
            if routes::leads_to_closed(self.closed_at(&origin), tool, from, to) {
                return Ok(response);
            }
            signed = additions.signed(&moved);
            let kept = target
                .query()
                .unwrap_or_default()
                .split('&')
                .filter(|pair| !pair.is_empty() && !signed.query.iter().any(|key| key == pair));
            signed.query = kept.map(str::to_owned).chain(signed.query.clone()).collect();
            if !arguments::keeps_guards(tool, &additions.signed(request), &signed) {
                return Ok(response);
            }
        }
    }
}

/// Whether a request that got this status may have been carried out all the same.
fn leaves_doubt(status: u16) -> bool {
    status < 200 || reply::is_lost_behind_gateway(status)
}

fn is_passing(status: u16) -> bool {
    matches!(status, 429 | 502..=504)
}

fn redirect_within_origin(from: &Url, response: &Response) -> Option<Url> {
    let location =
        response.header("location").filter(|_| matches!(response.status, 301..=303 | 307 | 308))?;
    from.join(location).ok().filter(|to| {
        to.origin() == from.origin() && to.username().is_empty() && to.password().is_none()
    })
}
