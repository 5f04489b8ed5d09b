use std::collections::BTreeSet;

use toolkiln_base::wire::Location;
use toolkiln_base::{ArgumentName, Budget, Risk};
use toolkiln_ir::Operation;
use toolkiln_schema::{Extract, SchemaId};
use toolkiln_surface::{Hints, Redaction, Retry};

use crate::Deployment;

/// Only a plain write can be spared its confirmation, whatever the overlay says.
pub fn needs_confirmation(risk: Risk, unattended: bool) -> bool {
    match risk {
        Risk::Read => false,
        Risk::Write => !unattended,
        _ => true,
    }
}

/// The reviewer's limits, which the config can only lower, and then the config's and the defaults.
pub fn budget(risk: Risk, reviewed: Budget, deployment: &Deployment) -> Budget {
    let (per_minute, per_day, concurrent) = match risk {
        Risk::Read => (1200, None, 64),
        Risk::Write => (60, Some(1000), 16),
        _ => (20, Some(200), 4),
    };
    let default = Budget { per_minute: Some(per_minute), per_day, concurrent: Some(concurrent) };
    reviewed.tightest(deployment.budgets.get(&risk).copied().unwrap_or_default()).or(default)
}

/// `arguments` names the operation's inputs, in their order.
pub fn retry(operation: &Operation, arguments: &[ArgumentName], risk: Risk) -> Retry {
    if risk == Risk::Read
        && operation.binding.value.route().is_some_and(|route| route.method.is_safe())
    {
        return Retry::Safe;
    }
    let is_key =
        |name: &str| name.to_ascii_lowercase().replace(['-', '_'], "").ends_with("idempotencykey");
    let mut inputs = operation.inputs.iter().zip(arguments);
    let key = inputs.find(|(input, _)| {
        input
            .placement
            .parameter()
            .is_some_and(|p| p.location == Location::Header && is_key(&p.name))
    });
    key.map_or(Retry::Never, |(_, name)| Retry::WithKey(name.clone()))
}

pub fn hints(operation: &Operation, risk: Risk) -> Hints {
    let method = operation.binding.value.route().map(|route| &route.method);
    Hints {
        read_only: risk == Risk::Read,
        // To a client, "not destructive" promises that a call only adds. PUT and PATCH overwrite, and SOAP may.
        destructive: risk > Risk::Write
            || (risk == Risk::Write
                && method.is_none_or(|method| matches!(method.as_str(), "PUT" | "PATCH"))),
        idempotent: risk == Risk::Read
            || method.is_some_and(|method| method.is_idempotent() && !method.is_safe()),
        open_world: true,
    }
}

/// `secrets` is [`Graph::extract_secrets`](toolkiln_schema::Graph::extract_secrets) of the API's schemas.
pub fn redaction(operation: &Operation, secrets: &Extract, reveal: BTreeSet<String>) -> Redaction {
    let replies = operation.replies.iter().filter_map(|reply| reply.schema);
    let shapes: BTreeSet<_> =
        replies.map(|id| secrets.id_of(id)).filter(|id| *id > SchemaId::NOTHING).collect();
    Redaction { shapes: shapes.into_iter().collect(), reveal }
}
