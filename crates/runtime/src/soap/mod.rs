//! The SOAP codec: arguments to an envelope, and an envelope to JSON. It does no I/O.

mod encoded;
mod envelope;
mod groups;
mod lexical;
mod mend;
mod mixed;
mod mtom;
mod read;
mod reply;
mod write;

use serde_json::{Map, Value};
use toolkiln_base::wire::Placement;
use toolkiln_base::wire::soap::{Soap, SoapPart};
use toolkiln_schema::Graph;
use toolkiln_surface::{Argument, Tool};

pub(crate) use self::envelope::{Envelope, UsernameToken};
pub(crate) use self::reply::{Decoded, decode};
use self::write::{Fields, Writer};
use crate::http::Request;

/// Values for the body that come from the config.
#[derive(Default)]
pub(crate) struct SuppliedArguments {
    pub(crate) sent: Map<String, Value>,
    /// The same with each secret masked.
    pub(crate) shown: Map<String, Value>,
    /// What is sent is masked too, since it goes to a fake API.
    pub(crate) sends_masks: bool,
}

/// An error is a problem with the arguments, in words for the model.
pub(crate) fn encode(
    tool: &Tool,
    soap: &Soap,
    address: &str,
    graph: &Graph,
    arguments: &Value,
    supplied: &SuppliedArguments,
) -> Result<Request, String> {
    let given = |argument: &Argument| arguments.get(argument.name.as_str());
    let mut writer = Writer::new(graph, soap).with_masks(supplied.sends_masks);
    writer.headers(&fields(
        tool.arguments.iter().map(|argument| (argument, given(argument))),
        true,
    ))?;
    let headers = writer.take()?;
    let body = |writer: &mut Writer<'_>, values: &Map<String, Value>| {
        let fixed = tool
            .supplied
            .iter()
            .map(|argument| (argument, values.get(argument.placement.name_and_part().0)));
        let all = tool.arguments.iter().map(|argument| (argument, given(argument))).chain(fixed);
        writer.body(&fields(all, false)).and_then(|()| writer.take())
    };
    let sent = body(&mut writer, &supplied.sent)?;
    let shown = (supplied.shown != supplied.sent)
        .then(|| body(&mut Writer::new(graph, soap).with_masks(true), &supplied.shown))
        .transpose()?;
    let mut envelope = Envelope::new(soap, headers, sent, writer.attachments);
    envelope.masked_body = shown;
    Ok(Request {
        method: "POST".to_owned(),
        address: address.to_owned(),
        envelope: Some(envelope),
        ..Request::default()
    })
}

/// One header that the deployment supplies, as XML.
pub(crate) fn encode_header(
    soap: &Soap,
    graph: &Graph,
    header: &Argument,
    value: &Value,
) -> Result<String, String> {
    let inline = Soap { mtom: false, ..soap.clone() };
    let mut writer = Writer::new(graph, &inline);
    writer.headers(&fields([(header, Some(value))].into_iter(), true))?;
    writer.take()
}

fn fields<'a>(
    arguments: impl Iterator<Item = (&'a Argument, Option<&'a Value>)>,
    of_header: bool,
) -> Fields<'a> {
    let mut fields = Fields::default();
    for (argument, value) in arguments {
        if let Placement::Soap(SoapPart { key, in_header }) = &argument.placement
            && *in_header == of_header
        {
            fields.members.push((key, [argument.schema][..].into()));
            let field =
                value.map(|value| (value, vec![argument.schema], argument.name.to_string()));
            fields.values.extend(field.map(|field| (key.as_str(), field)));
        }
    }
    fields
}
