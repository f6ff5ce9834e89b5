//! Which classes and methods are watched, and from which call on.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use runtime::{ClassId, MethodId};
use wildmatch::WildMatch;

/// With no pattern, the user's own classes.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    patterns: Vec<Pattern>,
    start: Option<Start>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    class: WildMatch,
    method: Option<WildMatch>,
    has_matched: Arc<AtomicBool>,
}

#[derive(Clone)]
struct Start {
    pattern: Pattern,
    /// Counted from one.
    call: u64,
    calls: Arc<AtomicU64>,
}

impl Pattern {
    /// Slashes may stand for dots.
    fn parse(text: &str) -> Option<Pattern> {
        let (class, method) = text.split_once("::").map_or((text, None), |(class, method)| (class, Some(method)));
        if class.is_empty() || method == Some("") {
            return None;
        }
        let class = WildMatch::new(&class.replace('/', "."));
        Some(Pattern { text: text.to_owned(), class, method: method.map(WildMatch::new), has_matched: Arc::default() })
    }

    fn matches(&self, class_name: &str, method: Option<MethodId>) -> bool {
        let fits_method =
            self.method.as_ref().zip(method).is_none_or(|(it, method)| it.matches(&method.name().to_str()));
        let matches = self.class.matches(class_name) && fits_method;
        if matches && (method.is_some() || self.method.is_none()) {
            self.has_matched.store(true, Relaxed);
        }
        matches
    }

    fn complaint(&self, option: &str) -> Option<String> {
        const ADVICE: &str = "write a class with its package, and `::` before a method, as in java.util.ArrayList::add";
        if self.has_matched.load(Relaxed) {
            None
        } else {
            Some(format!("{option}={} matched nothing; {ADVICE}", self.text))
        }
    }
}

impl Selection {
    /// Adds patterns that are joined by commas.
    pub(crate) fn add(&mut self, patterns: &str) -> Result<(), String> {
        for pattern in patterns.split(',').map(str::trim) {
            let invalid = || format!("--watch={patterns} has an empty name; write Class, package.* or Class::method");
            self.patterns.push(Pattern::parse(pattern).ok_or_else(invalid)?);
        }
        Ok(())
    }

    /// `Class::method`, or `Class::method#3` for its third call.
    pub(crate) fn start_at(&mut self, text: &str) -> Result<(), String> {
        let (method, call) = text.rsplit_once('#').unwrap_or((text, "1"));
        let pattern = Pattern::parse(method.trim()).filter(|pattern| pattern.method.is_some());
        let call = call.trim().parse().ok().filter(|&call| call > 0);
        let invalid =
            || format!("--watch-from={text} names no call; write Class::method, or Class::method#3 for the third");
        let (pattern, call) = pattern.zip(call).ok_or_else(invalid)?;
        self.start = Some(Start { pattern, call, calls: Arc::default() });
        Ok(())
    }

    pub(crate) fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub(crate) fn begins_late(&self) -> bool {
        self.start.is_some()
    }

    /// Whether `method` is watched or, for `None`, whether any part of `class` may be.
    pub(super) fn includes(&self, class: ClassId, method: Option<MethodId>) -> bool {
        let name = runtime::method_area::dotted(class.name().as_bytes());
        let mut is_included = !self.has_patterns() && is_users(class);
        // Each is asked, so that each knows whether it has ever matched.
        for pattern in self.patterns.iter().chain(self.start.as_ref().map(|start| &start.pattern)) {
            is_included |= pattern.matches(&name, method);
        }
        is_included
    }

    pub(super) fn awaits(&self, method: MethodId) -> bool {
        let name = runtime::method_area::dotted(method.class.name().as_bytes());
        self.start.as_ref().is_some_and(|start| start.pattern.matches(&name, Some(method)))
    }

    /// Counts a call of an awaited method, and says whether it is the one.
    pub(super) fn count_call(&self) -> bool {
        self.start.as_ref().is_some_and(|start| start.calls.fetch_add(1, Relaxed) + 1 == start.call)
    }

    pub(super) fn first_call(&self) -> Option<u64> {
        self.start.as_ref().map(|start| start.call)
    }

    /// What the user has asked for that the run never came to.
    pub(super) fn complaints(&self) -> Vec<String> {
        let mut complaints: Vec<String> = self.patterns.iter().filter_map(|it| it.complaint("--watch")).collect();
        if let Some(Start { pattern, call, calls }) = &self.start
            && calls.load(Relaxed) < *call
        {
            let too_few = || {
                format!(
                    "--watch-from waited for call {call} of {}, and there were {}",
                    pattern.text,
                    calls.load(Relaxed)
                )
            };
            complaints.push(pattern.complaint("--watch-from").unwrap_or_else(too_few));
        }
        complaints
    }
}

/// Whether the class is neither from the JDK's image nor generated by the JDK.
pub(super) fn is_users(class: ClassId) -> bool {
    let module = class.module();
    let from_image = module.definition().and_then(|it| it.location.as_ref()).is_some_and(|at| at.starts_with("jrt:/"));
    let superclass = class.superclass.map(|superclass| superclass.to_string()).unwrap_or_default();
    let name = class.name().to_str();
    let generated = superclass == "java.lang.reflect.Proxy"
        || superclass.starts_with("jdk.internal.reflect.")
        || name == "sun/reflect/misc/Trampoline"
        || class.is_hidden()
            && ["$$Lambda", "$$InjectedInvoker", "$$TypeSwitch", "$$StringConcat"]
                .iter()
                .any(|mark| name.contains(mark));
    !class.loader.is_boot() && !from_image && !generated
}
