//! A mock that is derived at its first call, so that a server lists its tools without waiting.

use std::sync::LazyLock;

use toolkiln_base::Diagnostic;
use toolkiln_runtime::{Fake, FakeRequest, Response, Sample};
use toolkiln_surface::Surface;

use super::{Mock, Samples};

type Derived = Result<Samples, String>;

pub struct Deferred(LazyLock<Derived, Box<dyn FnOnce() -> Derived + Send>>);

impl Deferred {
    pub fn new(
        surface: &Surface,
        derive: impl FnOnce() -> Result<Mock, Diagnostic> + Send + 'static,
    ) -> Self {
        let reached: Vec<_> = surface.tools.iter().map(|tool| tool.operation.clone()).collect();
        Self(LazyLock::new(Box::new(move || {
            let mock = derive().map_err(|error| error.to_string())?;
            Ok(mock.into_samples_of(reached.iter()))
        })))
    }
}

impl Fake for Deferred {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        match &*self.0 {
            Ok(samples) => samples.answer(request),
            Err(why) => Sample::refusal(500, why),
        }
    }
}
