//! Copies kept replies to the shared store, so that their caller can read on at any replica.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use redis::{Cmd, Connection, Pipeline};
use serde::{Deserialize, Serialize};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::select::Selection;
use super::shelf::{KEPT_MINUTES, Kept, Shelf, Weight};
use crate::budget::{MINUTE, Millis};
use crate::state::Shared;
use crate::{CallError, Code, Runtime, StateError};

const LIFE: Millis = KEPT_MINUTES as Millis * MINUTE;

impl Runtime {
    pub(super) fn shelf(&self) -> Arc<Shelf> {
        self.commons.shelf(&self.caller.name, self.settings.max_response_bytes)
    }

    fn copies(&self) -> Option<(&Shared, Copies)> {
        let shared = self.state().shared()?;
        Some((shared, Copies { index: Shared::key("shelf", &self.caller.name) }))
    }

    /// If the store is down or full, only this replica has the body.
    pub(super) fn put_on_shelf(&self, handle: &str, kept: Arc<Kept>) {
        let shelf = self.shelf();
        if let Some((shared, copies)) = self.copies() {
            let _ =
                blocking(|| shared.repeatable(|store| copies.put(store, &shelf, handle, &kept)));
        }
        shelf.keep(handle.to_owned(), kept, Instant::now());
    }

    pub(super) fn take_from_shelf(&self, handle: &str) -> Result<Option<Arc<Kept>>, CallError> {
        let shelf = self.shelf();
        let here = shelf.get(handle, Instant::now());
        let Some((shared, copies)) = self.copies() else { return Ok(here) };
        if let Some(kept) = &here {
            let _ = blocking(|| shared.repeatable(|store| copies.touch(store, handle, kept)));
            return Ok(here);
        }
        let copy = blocking(|| shared.repeatable(|store| copies.get(store, handle)));
        let copy = copy.map_err(|cause| {
            CallError::new(
                Code::StoreUnavailable,
                format!("the reply is not on this replica, and its store cannot be used: {cause}"),
                "Wait and call again. Do not repeat a change.",
            )
        })?;
        let copy = copy.map(Arc::new);
        copy.iter().for_each(|kept| shelf.keep(handle.to_owned(), kept.clone(), Instant::now()));
        Ok(copy)
    }
}

/// Lets other tasks move to another thread meanwhile, where there is one.
fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|handle| handle.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// One caller's copies.
struct Copies {
    /// The key of a set of handles with their weights, scored by their last use.
    index: String,
}

/// What is stored beside a body's text.
#[derive(Serialize, Deserialize)]
struct Cut {
    is_json: bool,
    selection: Option<String>,
    room: usize,
    is_read: bool,
}

impl Copies {
    fn key(&self, handle: &str) -> String {
        format!("{}:{handle}", self.index)
    }

    fn using(&self, handle: &str, kept: &Kept, now: Millis) -> Result<Pipeline, StateError> {
        let mut pipe = redis::pipe();
        pipe.zadd(&self.index, serde_json::to_string(&(handle, kept.weight()))?, now);
        pipe.pexpire(&self.index, LIFE).pexpire(self.key(handle), LIFE);
        Ok(pipe)
    }

    fn touch(&self, store: &mut Connection, handle: &str, kept: &Kept) -> Result<(), StateError> {
        if Cmd::exists(self.key(handle)).query(store)? {
            self.using(handle, kept, Shared::now(store)?)?.exec(store)?;
        }
        Ok(())
    }

    fn get(&self, store: &mut Connection, handle: &str) -> Result<Option<Kept>, StateError> {
        let found = redis::cmd("HMGET").arg(self.key(handle)).arg(&["cut", "text"]).query(store)?;
        let (Some(cut), Some(text)): (Option<String>, _) = found else { return Ok(None) };
        let Cut { is_json, selection, room, is_read } = serde_json::from_str(&cut)?;
        let selection = selection.as_deref().map(Selection::new).transpose();
        let selection = selection.map_err(StateError::Unfit)?;
        let kept = Kept { text, is_json, selection, room, is_read };
        self.touch(store, handle, &kept).map(|()| Some(kept))
    }

    /// Adds first and trims after, so that replicas need not take turns: the last one sees everything.
    fn put(
        &self,
        store: &mut Connection,
        shelf: &Shelf,
        handle: &str,
        kept: &Kept,
    ) -> Result<(), StateError> {
        if Shared::spare_bytes(store)? < kept.text.len() as u64 {
            return Ok(());
        }
        let Kept { text, is_json, selection, room, is_read } = kept;
        let selection = selection.as_ref().map(|it| it.as_str().to_owned());
        let cut = Cut { is_json: *is_json, selection, room: *room, is_read: *is_read };
        let (cut, now) = (serde_json::to_string(&cut)?, Shared::now(store)?);
        let mut add = redis::pipe();
        add.atomic().hset_multiple(self.key(handle), &[("cut", &cut), ("text", text)]);
        self.using(handle, kept, now)?.cmd_iter().cloned().fold(&mut add, Pipeline::add_command);
        add.zrembyscore(&self.index, "-inf", now - LIFE).exec(store)?;

        let entries: Vec<String> = Cmd::zrange(&self.index, 0, -1).query(store)?;
        let mut others = VecDeque::new();
        for entry in entries {
            let (other, weight): (String, Weight) = serde_json::from_str(&entry)?;
            others.extend((other != handle).then_some((entry, other, weight)));
        }
        for (entry, other, _) in shelf.make_room(&mut others, kept.weight(), |it| it.2) {
            redis::pipe().del(self.key(&other)).zrem(&self.index, entry).exec(store)?;
        }
        Ok(())
    }
}
