//! A map for what each caller or account has, which does not grow with those who are gone.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

/// Below this many entries, nothing is swept.
const LEAST_SWEPT: usize = 64;

/// Values that are made on first use. Idle ones go each time that the map has doubled.
pub struct Keyed<T>(Mutex<(HashMap<String, Arc<T>>, usize)>);

impl<T> Default for Keyed<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Keyed<T> {
    pub fn get(&self, key: &str, make: impl FnOnce() -> T, is_idle: impl Fn(&T) -> bool) -> Arc<T> {
        let (values, kept) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values.get(key) {
            return value.clone();
        }
        if values.len() >= LEAST_SWEPT.max(*kept * 2) {
            values.retain(|_, value| Arc::strong_count(value) > 1 || !is_idle(value));
            *kept = values.len();
        }
        values.entry(key.to_owned()).or_insert_with(|| Arc::new(make())).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_idle_and_not_held_is_swept() {
        let map = Keyed::<bool>::default();
        let get = |key: &str, is_idle| map.get(key, || is_idle, |it| *it);
        let held = get("held", true);
        get("busy", false);
        (0..1000).for_each(|n| _ = get(&n.to_string(), true));
        assert!(map.0.lock().unwrap().0.len() <= LEAST_SWEPT);
        assert!(Arc::ptr_eq(&held, &get("held", true)) && !*get("busy", true));
    }
}
