//! What a running server offers. Its files are looked at before each request, so a revocation is
//! in force once it is saved.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use toolkiln_base::{Diagnostic, Risk, Status, text};
use toolkiln_mcp::{CustomTool, Layout, Menu, Mounted};
use toolkiln_runtime::{Runtime, Settings};
use toolkiln_surface::{Surface, Withheld};

use crate::team::Roles;
use crate::{LayoutChoice, Loaded, Mount, Reload, Team, Watched, open_runtime, process, terminal};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The cause may lie outside the watched files, as with a description that could not be fetched.
const RETRY_AFTER: Duration = Duration::from_secs(10);
const MAX_NARROWED_MENUS: usize = 256;

/// Has the last word on each API's settings.
pub(crate) type Adjust = Box<dyn Fn(&mut Settings, &Team) + Send + Sync>;

/// One reading of the files.
pub(crate) struct Current {
    pub(crate) menu: Arc<Menu>,
    pub(crate) team: Team,
    /// Why the files could not be read again. Only reads run meanwhile.
    pub(crate) fault: Option<String>,
    narrowed: Mutex<HashMap<Roles, Arc<Menu>>>,
}

impl Current {
    pub(crate) fn menu_for(&self, roles: &Roles) -> Arc<Menu> {
        let mut menus = self.narrowed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(menu) = menus.get(roles) {
            return menu.clone();
        }
        if menus.len() >= MAX_NARROWED_MENUS {
            menus.clear();
        }
        menus.entry(roles.clone()).or_insert(self.team.menu_for(roles, &self.menu)).clone()
    }

    /// The file that broke may have been meant to revoke something.
    fn broken(&self, fault: String) -> Self {
        let menu = self.menu.narrowed(reads_of, |tool| tool.risk() == Risk::Read);
        Self { menu, team: self.team.clone(), fault: Some(fault), narrowed: Mutex::default() }
    }
}

fn reads_of(surface: &Surface) -> Surface {
    let reads = surface.narrowed(|tool| tool.risk == Risk::Read);
    let paused =
        surface.offers().filter(|offer| offer.risk() != Risk::Read).map(|offer| Withheld {
            name: offer.name().clone(),
            status: Status::Withheld,
            reasons: vec![
                "the server's overlay or config cannot be read; its log says why".to_owned(),
            ],
        });
    Surface { withheld: surface.withheld.iter().cloned().chain(paused).collect(), ..reads }
}

struct Reading {
    current: Arc<Current>,
    watched: Watched,
    at: Instant,
}

pub(crate) struct Live {
    reading: RwLock<Reading>,
    reload: Option<Reload>,
    builder: Builder,
    /// None if nothing is watched, and once the server is stopping.
    changes: Mutex<Option<watch::Sender<()>>>,
}

struct Builder {
    custom: Vec<Arc<CustomTool>>,
    adjust: Adjust,
}

impl Live {
    pub(crate) fn new(
        loaded: Loaded,
        reload: Option<Reload>,
        custom: Vec<CustomTool>,
        adjust: Adjust,
    ) -> Result<Arc<Self>, Diagnostic> {
        let builder = Builder { custom: custom.into_iter().map(Arc::new).collect(), adjust };
        let reload = reload.filter(|_| !loaded.watched.is_empty());
        Ok(Arc::new(Self {
            reading: RwLock::new(builder.build(loaded, None)?),
            changes: Mutex::new(reload.as_ref().map(|_| watch::Sender::new(()))),
            reload,
            builder,
        }))
    }

    pub(crate) fn current(&self) -> Arc<Current> {
        self.refreshed(|reading| reading.watched.has_changed())
    }

    pub(crate) fn changes(&self) -> Option<watch::Receiver<()>> {
        self.sender().as_ref().map(watch::Sender::subscribe)
    }

    /// Ends every client's wait for a change.
    pub(crate) fn stop_telling(&self) {
        self.sender().take();
    }

    fn sender(&self) -> std::sync::MutexGuard<'_, Option<watch::Sender<()>>> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at the files while no request does, so that idle clients hear of a change too.
    pub(crate) async fn watch(self: Arc<Self>) {
        while self.sender().is_some() {
            tokio::time::sleep(LOOK_EVERY).await;
            self.refreshed(|it| {
                it.watched.has_changed()
                    || it.current.fault.is_some() && it.at.elapsed() >= RETRY_AFTER
            });
        }
    }

    fn refreshed(&self, is_stale: impl Fn(&Reading) -> bool) -> Arc<Current> {
        let reading = self.reading.read().unwrap_or_else(PoisonError::into_inner);
        let Some(reload) = self.reload.as_ref().filter(|_| is_stale(&reading)) else {
            return reading.current.clone();
        };
        drop(reading);
        // Other requests wait here, since none may run on what has been revoked.
        let mut reading = self.reading.write().unwrap_or_else(PoisonError::into_inner);
        if is_stale(&reading) {
            self.replace(&mut reading, reload);
        }
        reading.current.clone()
    }

    fn replace(&self, reading: &mut Reading, reload: &Reload) {
        let (before, watched) = (reading.current.clone(), reading.watched.as_of_now());
        let load = || self.builder.build(reload()?, Some(before.menu.runtime()));
        let crashed = || Err(Diagnostic::error("serve::reload", "reading the files failed"));
        *reading = match process::on_large_stack(load).unwrap_or_else(crashed) {
            Ok(fresh) => {
                let offers =
                    fresh.current.menu.mounts().flat_map(|it| it.runtime.surface().offers());
                terminal::say(&format!(
                    "reloaded; serving {}",
                    text::counted(offers.count(), "tool")
                ));
                fresh
            }
            Err(error) if before.fault.as_ref() == Some(&error.message) => {
                return (reading.watched, reading.at) = (watched, Instant::now());
            }
            Err(error) => {
                terminal::report(&error);
                let paused = "until this is mended, only the reads that ran before still run";
                terminal::report(&Diagnostic::warning("serve::reload", paused));
                let current = Arc::new(before.broken(error.message));
                Reading { current, watched, at: Instant::now() }
            }
        };
        self.sender().iter().for_each(|sender| sender.send_replace(()));
    }
}

impl Builder {
    fn build(&self, loaded: Loaded, earlier: Option<&Runtime>) -> Result<Reading, Diagnostic> {
        let Loaded { mounts, layout, team, watched } = loaded;
        team.check()?;
        let mut all: Vec<Mounted> = Vec::new();
        for Mount { prefix, mut surface, mut settings } in mounts {
            prefix.iter().for_each(|prefix| surface.add_prefix(prefix));
            (self.adjust)(&mut settings, &team);
            let runtime = match earlier.or(all.first().map(|first| &first.runtime)) {
                Some(other) => other.sibling(surface, settings),
                None => {
                    let store = crate::chosen_store(settings.store.take())?;
                    open_runtime(surface, Settings { store, ..settings })?
                }
            };
            self.check_custom_tools(&runtime)?;
            all.push(Mounted { prefix, runtime });
        }
        let surfaces: Vec<_> = all.iter().map(|it| it.runtime.surface()).collect();
        let layout = match layout {
            LayoutChoice::Auto => Layout::fitting(&surfaces),
            LayoutChoice::Flat => Layout::Flat,
            LayoutChoice::Search => Layout::Search,
        };
        let mut all = all.into_iter();
        let first = all
            .next()
            .ok_or_else(|| Diagnostic::error("serve::empty", "there is no API to serve"))?;
        let menu = Menu::new(first, all.collect(), layout, self.custom.clone());
        let current = Arc::new(Current { menu, team, fault: None, narrowed: Mutex::default() });
        Ok(Reading { current, watched, at: Instant::now() })
    }

    fn check_custom_tools(&self, runtime: &Runtime) -> Result<(), Diagnostic> {
        let fault = self.custom.iter().enumerate().find_map(|(at, tool)| {
            let is_repeated = self.custom[..at].iter().any(|other| other.name() == tool.name());
            tool.fault(runtime)
                .or(is_repeated.then(|| format!("there are two named `{}`", tool.name())))
        });
        fault.map_or(Ok(()), |fault| {
            Err(Diagnostic::error(
                "serve::custom_tool",
                format!("a custom tool cannot be served: {fault}"),
            ))
        })
    }
}
