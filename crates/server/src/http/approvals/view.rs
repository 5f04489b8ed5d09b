//! The approval pages' HTML. They have no script, and `maud` escapes every value.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use toolkiln_base::text;
use toolkiln_runtime::{Decided, QueuedCall, Verdict};

use super::session::Session;
use super::{HISTORY_PATH, Listing, MAX_REASON_BYTES, PAGE_PATH, REVOKED, is_revoked};
use crate::Team;
use crate::live::Current;

/// A request is never cut, so the page is bounded by showing fewer of them.
const MAX_SHOWN: usize = 100;

pub(super) const STYLE: &str = "
:root { color-scheme: light dark; --line: #8886; --soft: #8882; --yes: #17693a; --no: #b3261e; }
* { box-sizing: border-box; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 54rem; margin: 0 auto; padding: 0 1rem 3rem; }
header, nav, form, .title { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 1rem; }
header { padding: 1rem 0; border-bottom: 1px solid var(--line); }
header form { margin-left: auto; }
nav a[aria-current] { color: inherit; font-weight: 600; text-decoration: none; }
h1 { font-size: 1.4rem; }
h2 { font: 600 1.1rem ui-monospace, monospace; margin: 0; }
p, h2 { overflow-wrap: anywhere; }
p { margin: .5rem 0; }
article { border: 1px solid var(--line); border-radius: .5rem; margin: 1rem 0; padding: 1rem; }
article:target { outline: 2px solid Highlight; }
pre { background: var(--soft); border-radius: .25rem; font-size: .875rem; padding: .75rem; white-space: pre-wrap; word-break: break-all; overflow-wrap: anywhere; unicode-bidi: bidi-override; }
label { display: flex; flex: 1 1 16rem; align-items: center; gap: .5rem; }
input, button, .button { font: inherit; border: 1px solid var(--line); border-radius: .25rem; padding: .35rem .9rem; }
input { flex: 1; min-width: 0; }
button { cursor: pointer; }
.button { display: inline-block; margin-bottom: 1rem; text-decoration: none; }
.yes { background: var(--yes); color: #fff; }
.no { background: var(--no); color: #fff; }
.tag { border: 1px solid var(--line); border-radius: 1rem; font-size: .8rem; padding: 0 .6rem; }
.financial, .privileged, .destructive { background: #f5b942; color: #000; }
.quiet { opacity: .75; }
";

fn page(title: &str, header: Markup, content: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · toolkiln" }
                link rel="stylesheet" href="/approvals/style.css";
            }
            body {
                header { strong { "toolkiln" } (header) }
                main { h1 { (title) } (content) }
            }
        }
    };
    Html(page.into_string())
}

fn header(session: &Session, listing: &Listing, at: &str) -> Markup {
    html! {
        nav {
            a href=(PAGE_PATH) aria-current=[(at == PAGE_PATH).then_some("page")] { "Waiting (" (listing.pending.len()) ")" }
            a href=(HISTORY_PATH) aria-current=[(at == HISTORY_PATH).then_some("page")] { "History" }
        }
        form method="post" action="/approvals/sign-out" {
            input type="hidden" name="token" value=(session.form_token());
            span.quiet { (session.approver.name) }
            button { "Sign out" }
        }
    }
}

pub(super) fn sign_in(team: &Team) -> Html<String> {
    let has_provider = team.oauth.as_ref().is_some_and(|oauth| oauth.sign_in.is_some());
    let content = html! {
        p { "Calls that need a second person are approved here." }
        @if has_provider {
            a.button.yes href="/approvals/sign-in" { "Sign in with your organisation" }
        }
        @if !has_provider || !team.api_keys.is_empty() {
            // With no action, the link's fragment, which marks one call, lasts through the sign-in.
            form method="post" {
                label {
                    @if team.api_keys.is_empty() { "Access token" } @else { "API key" }
                    input type="password" name="key" required autocomplete="current-password";
                }
                button { "Sign in" }
            }
        }
    };
    page("Sign in", html! {}, content)
}

pub(super) fn failure(message: &str) -> Html<String> {
    page(
        "Not done",
        html! {},
        html! { p role="alert" { (message) } a href=(PAGE_PATH) { "Back to approvals" } },
    )
}

fn time(moment: &str) -> String {
    format!("{} UTC", text::prefix(moment, 19).replace('T', " "))
}

fn summary(call: &QueuedCall, mark: Markup) -> Markup {
    html! {
        div.title { h2 { (call.tool) } span class={ "tag " (call.risk) } { (call.risk) } (mark) }
        p {
            strong { bdi { (text::one_line(&call.caller)) } } " asked at " (time(&call.asked_at))
            ", on " bdi { (text::one_line(&call.service)) } " " span.quiet { "(" (call.id) ")" }
        }
    }
}

fn outcome(decided: &Decided) -> &'static str {
    if decided.ruling.verdict == Verdict::Confirm { "approved" } else { "denied" }
}

pub(super) fn waiting(session: &Session, listing: &Listing, current: &Current) -> Html<String> {
    let card = |call: &QueuedCall| {
        let is_own = session.approver.answers_for(&call.caller, &current.team);
        let own = "This call is your own, so another approver must approve it.";
        let hindrance = is_revoked(current, call).then_some(REVOKED).or(is_own.then_some(own));
        html! {
            article id={ "call-" (call.id) } {
                (summary(call, html! {}))
                pre { (text::escaped(&call.request)) }
                @if let Some(words) = hindrance { p.quiet { (words) } }
                form method="post" action="/approvals/decide" {
                    input type="hidden" name="token" value=(session.form_token());
                    input type="hidden" name="id" value=(call.id);
                    label { "Reason" input name="reason" required maxlength=(MAX_REASON_BYTES) placeholder="needed to deny; the agent is told"; }
                    // Enter presses the first button, which must be the harmless one.
                    button.no name="verdict" value="deny" { "Deny" }
                    @if hindrance.is_none() { button.yes name="verdict" value="confirm" formnovalidate { "Approve" } }
                }
            }
        }
    };
    let later = listing.pending.len().saturating_sub(MAX_SHOWN);
    let content = html! {
        @if listing.pending.is_empty() {
            p { "No call is waiting." }
        } @else {
            p { "An approved call runs once, when its agent repeats it." }
        }
        @for call in listing.pending.iter().take(MAX_SHOWN) { (card(call)) }
        @if later > 0 { p { (text::counted(later, "later call")) " will show as these are decided." } }
    };
    page("Waiting calls", header(session, listing, PAGE_PATH), content)
}

pub(super) fn history(session: &Session, listing: &Listing) -> Html<String> {
    let content = html! {
        @if listing.history.is_empty() { p { "Nothing has been decided yet." } }
        @for decided in &listing.history {
            @let colour = if decided.ruling.verdict == Verdict::Confirm { "yes" } else { "no" };
            article {
                (summary(&decided.call, html! { span class={ "tag " (colour) } { (outcome(decided)) } }))
                p {
                    "Decided at " (time(&decided.decided_at)) " by " (decided.ruling.by)
                    @if let Some(reason) = &decided.ruling.reason { ": " q { bdi { (reason) } } }
                }
                details { summary { "The request" } pre { (text::escaped(&decided.call.request)) } }
            }
        }
    };
    page("History", header(session, listing, HISTORY_PATH), content)
}
