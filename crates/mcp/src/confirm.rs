//! Asks a person through the client. The eras differ: a legacy server asks in the middle of the
//! call, and a modern one ends the call with the question and is called again with the answer.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use rmcp::service::RequestContext;
use toolkiln_runtime::{Channel, Consent, Question};

const FIELD: &str = "confirm";
/// After this the call goes to the operator's queue.
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) fn is_modern(context: &RequestContext<RoleServer>) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// What a request brings toward a confirmation. Arguments play no part: a model writes those.
pub(crate) fn consent(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Consent {
    let modes = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    if !modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
        return Consent::Unavailable;
    }
    let reply = request.input_responses.as_ref().and_then(|responses| responses.get(FIELD));
    match (&request.request_state, reply.filter(|_| is_modern(context))) {
        (Some(ticket), Some(reply)) => {
            answer(ticket.clone(), serde_json::from_value(reply.clone()).ok())
        }
        _ => Consent::CanAsk,
    }
}

/// Some clients accept every form by themselves, with nothing filled in, so only `true` is a yes.
fn answer(ticket: String, reply: Option<ElicitResult>) -> Consent {
    let content = reply
        .filter(|reply| reply.action == ElicitationAction::Accept)
        .and_then(|reply| reply.content);
    Consent::Answer {
        ticket,
        yes: content.is_some_and(|content| content[FIELD] == true),
        channel: Channel::Client,
    }
}

fn form(message: String) -> ElicitRequestParams {
    let schema = ElicitationSchema::builder()
        .required_bool_with(FIELD, |field| field.title("Send this request"));
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema: schema.build_unchecked(),
    }
}

pub(crate) fn input_required(question: Question) -> InputRequiredResult {
    let request = InputRequest::Elicitation(ElicitRequest::new(form(question.message)));
    InputRequiredResult::new(Some([(FIELD.to_owned(), request)].into()), Some(question.ticket))
}

/// Asks a legacy client. A yes that comes after the call was cancelled is a no.
pub(crate) async fn ask(question: Question, context: &RequestContext<RoleServer>) -> Consent {
    tokio::select! {
        biased;
        () = context.ct.cancelled() => answer(question.ticket, None),
        reply = context.peer.create_elicitation_with_timeout(form(question.message), Some(PATIENCE)) => match reply {
            Ok(reply) => answer(question.ticket, Some(reply)),
            Err(_) => Consent::Unavailable,
        },
    }
}
