//! What one caller is offered: one API's tools or several's, and the owner's own.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use rmcp::model::Tool;
use tokio::sync::watch;
use toolkiln_runtime::{Caller, Runtime};
use toolkiln_surface::{Prefix, Surface};

use crate::{CustomTool, Finder, Layout, catalog};

/// An API whose tools' names start with `prefix`.
#[derive(Clone)]
pub struct Mounted {
    pub prefix: Option<Prefix>,
    pub runtime: Runtime,
}

pub struct Menu {
    /// It also answers for names that no prefix claims.
    first: Mounted,
    others: Vec<Mounted>,
    pub(crate) layout: Layout,
    pub(crate) custom: Vec<Arc<CustomTool>>,
    listed: OnceLock<Vec<Tool>>,
    finder: Arc<OnceLock<Finder>>,
}

impl Menu {
    pub fn new(
        first: Mounted,
        others: Vec<Mounted>,
        layout: Layout,
        custom: Vec<Arc<CustomTool>>,
    ) -> Arc<Self> {
        Self::with_finder(first, others, layout, custom, Arc::default())
    }

    pub(crate) fn with_finder(
        first: Mounted,
        others: Vec<Mounted>,
        layout: Layout,
        custom: Vec<Arc<CustomTool>>,
        finder: Arc<OnceLock<Finder>>,
    ) -> Arc<Self> {
        let laid_out = |Mounted { prefix, runtime }| match layout {
            Layout::Search => Mounted { prefix, runtime: runtime.through_search() },
            Layout::Flat => Mounted { prefix, runtime },
        };
        let all: Vec<_> =
            [&first].into_iter().chain(&others).map(|it| it.runtime.clone()).collect();
        let laid_out = |Mounted { prefix, runtime }| {
            laid_out(Mounted { runtime: runtime.mounted_among(prefix.clone(), &all), prefix })
        };
        let menu = Arc::new(Self {
            first: laid_out(first),
            others: others.into_iter().map(laid_out).collect(),
            layout,
            custom,
            listed: OnceLock::new(),
            finder,
        });
        if layout == Layout::Search && menu.finder.get().is_none() {
            // The index is built while the client opens the connection, or else by the first search.
            let menu = menu.clone();
            let _ = std::thread::Builder::new().spawn(move || _ = menu.finder());
        }
        menu
    }

    /// The same APIs and layout, with the surfaces that `reshape` gives and the custom tools that `keep` takes.
    pub fn narrowed(
        &self,
        reshape: impl Fn(&Surface) -> Surface,
        keep: impl Fn(&CustomTool) -> bool,
    ) -> Arc<Self> {
        let narrow = |Mounted { prefix, runtime }: &Mounted| Mounted {
            prefix: prefix.clone(),
            runtime: runtime.narrowed_to(reshape(runtime.surface())),
        };
        let custom = self.custom.iter().filter(|tool| keep(tool)).cloned().collect();
        Self::new(
            narrow(&self.first),
            self.others.iter().map(narrow).collect(),
            self.layout,
            custom,
        )
    }

    pub fn mounts(&self) -> impl Iterator<Item = &Mounted> {
        [&self.first].into_iter().chain(&self.others)
    }

    /// The first API's. All of them share its store, budgets and kept replies.
    pub fn runtime(&self) -> &Runtime {
        &self.first.runtime
    }

    /// That of the API whose prefix `name` has, or else the first's.
    pub fn runtime_of(&self, name: &str) -> &Runtime {
        let claims = |it: &&Mounted| it.prefix.as_ref().is_some_and(|prefix| prefix.starts(name));
        &self.others.iter().find(claims).unwrap_or(&self.first).runtime
    }

    pub fn custom_tools(&self) -> &[Arc<CustomTool>] {
        &self.custom
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub(crate) fn surfaces(&self) -> Vec<&Surface> {
        self.mounts().map(|it| it.runtime.surface()).collect()
    }

    pub(crate) fn listed(&self) -> &[Tool] {
        self.listed.get_or_init(|| {
            let custom = self.custom.iter().map(|tool| tool.listed());
            catalog::tools_of(&self.surfaces(), self.layout).into_iter().chain(custom).collect()
        })
    }

    pub(crate) fn finder(&self) -> &Finder {
        self.finder.get_or_init(|| Finder::across(&self.surfaces()))
    }
}

/// What a caller may do at one moment.
#[derive(Clone)]
pub struct Standing {
    pub menu: Arc<Menu>,
    /// The caller's client is never asked to confirm a call.
    pub is_unattended: bool,
}

/// It is asked at each step of a call, since a caller's standing can change while a person decides.
pub trait Access: Send + Sync {
    /// Ends once [`standing`](Self::standing) takes in every change that was made so far.
    fn refresh(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>>;

    fn standing(&self) -> Standing;
}

impl Access for Standing {
    fn refresh(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async {})
    }

    fn standing(&self) -> Standing {
        self.clone()
    }
}

/// One caller.
#[derive(Clone)]
pub struct Guest {
    pub caller: Arc<Caller>,
    pub access: Arc<dyn Access>,
    /// Ticks when the menu may have changed.
    pub changes: Option<watch::Receiver<()>>,
}

/// A guest's menu at one moment.
#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) menu: Arc<Menu>,
    pub(crate) caller: Arc<Caller>,
    pub(crate) is_unattended: bool,
}

impl Visit {
    /// The caller's runtime for the tool of this name.
    pub(crate) fn runtime(&self, name: &str) -> Runtime {
        self.menu.runtime_of(name).for_caller(self.caller.clone())
    }
}
