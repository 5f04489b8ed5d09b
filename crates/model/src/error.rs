use toolkiln_base::Diagnostic;

/// Why a model gave no usable answer. No variant holds the key or a hidden character.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Nothing was sent.
    #[error("the next request could pass `{flag}`")]
    Cap { flag: &'static str },
    #[error("{origin} gave no answer within {seconds} s")]
    Timeout { origin: String, seconds: u64 },
    #[error("{origin} could not be reached: {cause}")]
    Unreachable { origin: String, cause: String },
    #[error("{origin} answered {status}: {said}")]
    Refused { origin: String, status: u16, said: String },
    #[error("the answer was cut off at its token limit")]
    CutOff,
    #[error("the answer is malformed: {0}")]
    Malformed(String),
}

impl ModelError {
    /// Whether another question may well succeed, so that a run should go on without this answer.
    pub fn concerns_one_answer(&self) -> bool {
        matches!(self, Self::CutOff | Self::Malformed(_))
    }

    /// Whether the request or its answer did not fit, so that a smaller question may.
    pub fn is_too_long(&self) -> bool {
        // Neither protocol has a code for it that other endpoints keep to.
        let signs = ["context length", "context size", "context window", "prompt is too long"];
        match self {
            Self::CutOff | Self::Refused { status: 413, .. } => true,
            Self::Refused { status: 400, said, .. } => {
                signs.iter().any(|sign| said.to_lowercase().contains(sign))
            }
            _ => false,
        }
    }
}

impl From<ModelError> for Diagnostic {
    fn from(error: ModelError) -> Self {
        let (code, help) = match &error {
            ModelError::Cap { .. } => ("model::cap", "raise the cap to spend more"),
            ModelError::Timeout { .. } => ("model::timeout", "raise `--model-timeout`"),
            ModelError::Unreachable { .. } => {
                ("model::unreachable", "check `--model-url`, and that the server runs")
            }
            ModelError::Refused { status, .. } => (
                "model::refused",
                match status {
                    300..=399 => "redirects are not followed; give the final URL as `--model-url`",
                    401 | 403 => {
                        "check the key; away from its vendor, one is sent only with `--model-key-env`"
                    }
                    _ if error.is_too_long() => {
                        "lower `--max-answer-tokens`, or give the model a larger context"
                    }
                    402 => "check the account's credit",
                    404 => "check `--model` and `--model-url`",
                    429 | 500.. => "try again later, or raise `--model-retries`",
                    _ => "if the endpoint cannot enforce a JSON Schema, add `--schema-in-prompt`",
                },
            ),
            ModelError::CutOff => ("model::cut_off", "raise `--max-answer-tokens`"),
            ModelError::Malformed(_) => ("model::malformed", "ask again, or use a stronger model"),
        };
        Diagnostic::error(code, error.to_string()).help(help)
    }
}
