//! Tags: the numbers that an agent gives to objects. The table keeps nothing alive, and each collection sweeps it.

use std::sync::mpsc::{self, Receiver, Sender};

use natives::jni::Handle;
use runtime::heap::{Fate, Survivors};
use runtime::{Object, Rooted, Unrooted, threads, vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::entry::{Out, array, give};
use crate::environment::{Environment, agents};
use crate::error::{Error, require};
use crate::events::Event;
use crate::events::enabling::is_wanted;
use crate::events::posting::Argument;

#[derive(Default)]
pub(crate) struct Tags {
    by_object: FxHashMap<Unrooted, i64>,
    /// Those that may be young: all that a young collection can find dead.
    recent: Vec<Unrooted>,
}

impl Tags {
    /// Zero for none.
    pub(crate) fn of(&self, object: &Object) -> i64 {
        self.by_object.get(&object.unrooted()).copied().unwrap_or(0)
    }

    pub(crate) fn set(&mut self, object: &Object, tag: i64) {
        if tag == 0 {
            self.by_object.remove(&object.unrooted());
        } else if self.by_object.insert(object.unrooted(), tag).is_none() {
            self.recent.push(object.unrooted());
        }
    }

    /// Gives the tags of the dead.
    fn sweep(&mut self, survivors: &Survivors) -> Vec<i64> {
        let mut suspects = std::mem::take(&mut self.recent);
        if survivors.includes_old() {
            suspects = self.by_object.keys().copied().collect();
        }
        // All are taken out first, since one may have moved to where another was.
        let taken: Vec<_> = suspects.into_iter().filter_map(|object| self.by_object.remove_entry(&object)).collect();
        let mut dead = Vec::new();
        for (object, tag) in taken {
            let Some(survivor) = survivors.find(object) else {
                dead.push(tag);
                continue;
            };
            self.by_object.insert(survivor, tag);
            self.recent.extend((survivors.fate(object) == Fate::Young).then_some(survivor));
        }
        dead
    }
}

/// Leads to the thread that tells agents of the tags of dead objects. They use JNI then, so the collector cannot.
pub(crate) struct Obituaries(Sender<(&'static Environment, Vec<i64>)>);

impl Obituaries {
    fn start() -> Obituaries {
        let (sender, receiver) = mpsc::channel();
        if let Err(error) = threads::spawn_os_thread("Service Thread", vm().options.stack_size, || announce(receiver)) {
            runtime::report(format_args!("cortado: agents will not hear of freed objects: {error}"));
        }
        Obituaries(sender)
    }
}

fn announce(receiver: Receiver<(&'static Environment, Vec<i64>)>) {
    let Ok(thread) = threads::attach_current() else { return };
    while let Ok((env, tags)) = thread.blocking(|| receiver.recv()) {
        for tag in tags {
            env.post(&thread, Event::ObjectFree, &[Argument::Word(tag as u64)]);
        }
    }
}

pub(crate) fn sweep(survivors: &Survivors) {
    for env in agents().environments() {
        let dead = env.tags.lock().sweep(survivors);
        if !dead.is_empty() && is_wanted(Event::ObjectFree) {
            // It has said so if it could not start.
            let _ = agents().obituaries.get_or_init(Obituaries::start).0.send((env, dead));
        }
    }
}

in_vm! {
    [TAG_OBJECTS] fn get_tag(env, _, object: Rooted, result: Out<i64>) {
        result.set(env.tags.lock().of(&object))
    }

    [TAG_OBJECTS] fn set_tag(env, _, object: Rooted, tag: i64) {
        env.tags.lock().set(&object, tag);
        Ok(())
    }

    [TAG_OBJECTS] fn get_objects_with_tags(
        env,
        thread,
        length: i32,
        wanted: *const i64,
        count: Out<i32>,
        objects: Option<Out<*mut Handle>>,
        tags: Option<Out<*mut i64>>,
    ) {
        // SAFETY: the list has that many.
        let wanted: FxHashSet<i64> = unsafe { array(wanted, length) }?.iter().copied().collect();
        require(!wanted.contains(&0), Error::IllegalArgument)?;
        let table = env.tags.lock();
        let (found, found_tags): (Vec<Unrooted>, Vec<i64>) = table.by_object.iter().filter(|it| wanted.contains(it.1)).unzip();
        if let Some(objects) = objects {
            // SAFETY: no collection has found them dead, and no safepoint comes.
            let handles = found.iter().map(|object| Handle::local(thread, Some(unsafe { object.object() })));
            objects.set(give(&Vec::from_iter(handles))?)?;
        }
        if let Some(tags) = tags {
            tags.set(give(&found_tags)?)?;
        }
        count.set(found.len() as i32)
    }
}
