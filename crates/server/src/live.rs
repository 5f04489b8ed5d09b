//! What a running server offers. Its files are looked at before each request, so a revocation is
//! in force once it is saved.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use toolkiln_base::{Diagnostic, Risk, Status, text};
use toolkiln_mcp::{Access, CustomTool, Guest, Layout, Menu, Mounted, Standing};
use toolkiln_runtime::{Caller, Runtime, Settings, Store};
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
    fn menu_for(&self, roles: &Roles) -> Arc<Menu> {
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

#[derive(Clone)]
struct Reading {
    current: Arc<Current>,
    watched: Watched,
    at: Instant,
}

pub(crate) struct Live {
    reading: RwLock<Reading>,
    /// Held while the files are read again.
    turn: Arc<tokio::sync::Mutex<()>>,
    reload: Option<Reload>,
    builder: Builder,
    /// None if nothing is watched, and once the server is stopping.
    changes: Mutex<Option<watch::Sender<()>>>,
}

struct Builder {
    custom: Vec<Arc<CustomTool>>,
    adjust: Adjust,
    /// The settings that no reload changes, as they were at the start.
    fixed: OnceLock<String>,
}

impl Live {
    pub(crate) fn new(
        loaded: Loaded,
        reload: Option<Reload>,
        custom: Vec<CustomTool>,
        adjust: Adjust,
    ) -> Result<Arc<Self>, Diagnostic> {
        let builder = Builder {
            custom: custom.into_iter().map(Arc::new).collect(),
            adjust,
            fixed: OnceLock::new(),
        };
        let reload = reload.filter(|_| !loaded.watched.is_empty());
        Ok(Arc::new(Self {
            reading: RwLock::new(builder.build(loaded, None)?),
            changes: Mutex::new(reload.as_ref().map(|_| watch::Sender::new(()))),
            turn: Arc::default(),
            reload,
            builder,
        }))
    }

    /// What the files say now. It waits for a reload, since nothing may run on what has been revoked.
    pub(crate) async fn current(self: &Arc<Self>) -> Arc<Current> {
        self.refresh(|reading| reading.watched.has_changed()).await;
        self.last()
    }

    /// What they said when they were last read.
    pub(crate) fn last(&self) -> Arc<Current> {
        self.reading().current.clone()
    }

    fn reading(&self) -> RwLockReadGuard<'_, Reading> {
        self.reading.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// A guest with the roles that `roles` gives them in the team of the moment. With `has_looked`, the
    /// files were looked at after its one request had arrived whole, so its first step need not look.
    pub(crate) fn guest(
        self: &Arc<Self>,
        caller: Caller,
        roles: impl Fn(&Team) -> Roles + Send + Sync + 'static,
        has_looked: bool,
    ) -> Guest {
        let changes = self.sender().as_ref().map(watch::Sender::subscribe);
        let access = Arc::new(Member { live: self.clone(), roles, has_looked: has_looked.into() });
        Guest { caller: Arc::new(caller), access, changes }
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
            self.refresh(|it| {
                it.watched.has_changed()
                    || it.current.fault.is_some() && it.at.elapsed() >= RETRY_AFTER
            })
            .await;
        }
    }

    async fn refresh(self: &Arc<Self>, is_stale: fn(&Reading) -> bool) {
        if !is_stale(&self.reading()) {
            return;
        }
        let (turn, live) = (self.turn.clone().lock_owned().await, self.clone());
        if is_stale(&self.reading()) {
            let _ = tokio::task::spawn_blocking(move || (live.replace(), turn)).await;
        }
    }

    fn replace(&self) {
        let Some(reload) = &self.reload else { return };
        let Reading { current: before, watched, .. } = self.reading().clone();
        let watched = watched.as_of_now();
        let load = || self.builder.build(reload()?, Some(before.menu.runtime()));
        let crashed = || Err(Diagnostic::error("serve::reload", "reading the files failed"));
        let reading = match process::on_large_stack(load).unwrap_or_else(crashed) {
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
                Reading { current: before.clone(), watched, at: Instant::now() }
            }
            Err(error) => {
                terminal::report(&error);
                let paused = "until this is mended, only the reads that ran before still run";
                terminal::report(&Diagnostic::warning("serve::reload", paused));
                let current = Arc::new(before.broken(error.message));
                Reading { current, watched, at: Instant::now() }
            }
        };
        let is_new = !Arc::ptr_eq(&reading.current, &before);
        *self.reading.write().unwrap_or_else(PoisonError::into_inner) = reading;
        self.sender().iter().filter(|_| is_new).for_each(|sender| sender.send_replace(()));
    }
}

struct Member<F> {
    live: Arc<Live>,
    roles: F,
    has_looked: AtomicBool,
}

impl<F: Fn(&Team) -> Roles + Send + Sync> Access for Member<F> {
    fn refresh(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async {
            if !self.has_looked.swap(false, Ordering::Relaxed) {
                self.live.current().await;
            }
        })
    }

    fn standing(&self) -> Standing {
        let current = self.live.last();
        let roles = (self.roles)(&current.team);
        Standing {
            menu: current.menu_for(&roles),
            is_unattended: current.team.is_unattended(&roles),
        }
    }
}

impl Builder {
    fn build(&self, loaded: Loaded, earlier: Option<&Runtime>) -> Result<Reading, Diagnostic> {
        let Loaded { mounts, layout, team, watched } = loaded;
        team.check()?;
        let first = mounts
            .first()
            .map(|it| (&it.settings.audit, it.settings.store.as_ref().map(Store::url)));
        let fixed = format!("{:?}", (first, &team.webhook_env));
        if *self.fixed.get_or_init(|| fixed.clone()) != fixed {
            let message = "a change of `store`, `audit` or `team.webhook_env` needs a restart";
            terminal::report(&Diagnostic::warning("serve::reload", message));
        }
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
        if !team.roles.is_empty() {
            team.idle_patterns(&menu).iter().for_each(terminal::report);
        }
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
