use toolkiln_base::Diagnostic;

use crate::spending::Price;
use crate::{Model, Provider};

/// The flags of every command that may ask a model.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// The model, as its endpoint names it
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The protocol, and without --model-url also the vendor's own endpoint and key
    #[arg(long, value_enum)]
    pub provider: Option<Provider>,
    /// Another endpoint, such as http://localhost:8080/v1; OpenAI's protocol unless --provider says otherwise
    #[arg(long, value_name = "URL")]
    pub model_url: Option<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY at that vendor, and no key elsewhere]
    #[arg(long, value_name = "VARIABLE")]
    pub model_key_env: Option<String>,
    /// How long to wait for one answer
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = clap::value_parser!(u32).range(1..))]
    pub model_timeout: u32,
    /// How often to ask again after a timeout, a lost connection, a 429 or a 5xx
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub model_retries: u8,
    /// Stop before this run could use more tokens, in and out together
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    pub max_tokens: u64,
    /// The longest single answer, in tokens
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_answer_tokens: u32,
    /// Stop before this run could cost more, in the currency of --price
    #[arg(long, value_name = "AMOUNT", requires = "price", value_parser = amount)]
    pub max_cost: Option<f64>,
    /// What a million tokens cost, in and out, such as 3,15
    #[arg(long, value_name = "IN,OUT", value_parser = price)]
    pub price: Option<Price>,
    /// The sampling temperature [default: the endpoint's]
    #[arg(long, value_name = "T", value_parser = amount)]
    pub temperature: Option<f64>,
    /// Put an answer's JSON Schema in the prompt, for an endpoint that cannot enforce one
    #[arg(long)]
    pub schema_in_prompt: bool,
}

impl ModelFlags {
    /// A client for these flags, with its key from the environment. Nothing is sent yet.
    pub fn connect(&self) -> Result<Model, Diagnostic> {
        self.connect_with(|name| std::env::var(name).ok())
    }

    /// The same, with `environment` in place of the process's.
    pub fn connect_with(
        &self,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Model, Diagnostic> {
        Model::new(crate::endpoint::Endpoint::of(self, environment)?, self)
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.filter(|number| *number >= 0.0).ok_or("expected a number, 0 or more")
}

fn price(text: &str) -> Result<Price, &'static str> {
    let (input, output) = text.split_once(',').ok_or("expected two numbers, such as 3,15")?;
    Ok(Price { input: amount(input)?, output: amount(output)? })
}
