//! Exception dispatch (JVMS §2.10): searching the exception tables, and leaving the frames that have no handler.

use std::sync::atomic::Ordering::Relaxed;

use runtime::events::{Event, MonitorAction};
use runtime::threads::monitor;
use runtime::tools::{self, Needs};
use runtime::{Rooted, Thread, Thrown, linking};

use crate::cell::Next;
use crate::frame::{Position, STACK_BASE};
use crate::handlers::hooked;
use crate::handlers::watched::{report, report_monitor};
use crate::tables::Catch;

/// Throws from the instruction at `position`.
#[inline(always)]
pub(crate) fn raise(position: Position, thread: &Thread, throw: impl FnOnce() -> Thrown) -> Next {
    position.attempt(thread, 0, || Err(throw()))
}

/// Goes to the handler of the pending exception. If the stretch has none, the exception stays pending.
#[inline(never)]
pub(crate) fn unwind(thrower: Position, thread: &Thread) -> Next {
    if tools::needs(Needs::EXCEPTIONS)
        && let Some(departed) = hooked::report_throw(thrower, thread)
    {
        return Some(departed);
    }
    let mut next = Some(thrower);
    while let Some(position) = next {
        let fp = position.fp;
        let translation = position.fp.translation();
        let catches = &translation.tables.catches;
        if !catches.is_empty() || fp.locked().is_some() {
            fp.clear_operands();
            position.record(thread);
        }
        if let Some((catch, exception)) = find_catch(position, catches, thread) {
            let handler = Some(catch.pc);
            report(fp, thread, || Event::Searched { pc: position.pc(), exception: &exception, handler });
            catch.entered.store(true, Relaxed);
            // A loop can be made of a throw and its handler alone.
            thread.poll();
            fp.set(STACK_BASE, exception.unrooted());
            let ip = translation.cell(translation.entry(catch.pc).expect("each handler is an entry").cell);
            if tools::is_debugging() {
                hooked::report_catch(Position { ip, fp }, thread, &exception);
            }
            return Some(Position { ip, fp });
        }
        if tools::is_debugging()
            && let Some(departed) = hooked::report_unwinding(position, thread)
        {
            return Some(departed);
        }
        let exception = &thread.pending_exception()?;
        report(fp, thread, || Event::Searched { pc: position.pc(), exception, handler: None });
        if let Some(locked) = fp.locked() {
            report_monitor(fp, thread, MonitorAction::Released, Some(locked));
            // Its failure replaces the exception.
            let _ = monitor::exit(thread, &locked);
        }
        report(fp, thread, || Event::Unwinding { exception });
        // A debugger may have moved the caller to another form meanwhile, so it is read only now.
        next = fp.caller();
    }
    None
}

/// Catches the pending exception if a row of `catches` matches it.
fn find_catch<'a>(position: Position, catches: &'a [Catch], thread: &Thread) -> Option<(&'a Catch, Rooted)> {
    if catches.is_empty() {
        return None;
    }
    let mut exception = thread.take_exception()?;
    let pc = position.pc();
    for catch in catches.iter().filter(|catch| catch.range.contains(&pc)) {
        if catch.class_index == 0 {
            return Some((catch, exception));
        }
        match linking::resolve_class(thread, position.version(), catch.class_index) {
            Ok(class) if exception.is_instance_of(class) => return Some((catch, exception)),
            Ok(_) => {}
            // The search goes on for the error that resolving the class threw.
            Err(_) => exception = thread.take_exception().unwrap_or(exception),
        }
    }
    thread.throw_object(&exception);
    None
}
