//! Reading `-Xlog:what:output:decorators:options`, and changing the log accordingly. Each error is for the user.

use std::sync::atomic::Ordering::Relaxed;

use runtime::flags::parse_number;

use super::file::{LogFile, Rotation};
use super::{DECORATORS, LEVELS, Level, Log, Output, TAGS, Target, Topic};

/// The four parts. One that is empty has its default.
#[derive(Default)]
pub(crate) struct Request<'a> {
    pub(crate) what: &'a str,
    pub(crate) output: &'a str,
    pub(crate) decorators: &'a str,
    pub(crate) options: &'a str,
}

/// As in `gc+heap*=debug`.
struct Selector {
    tags: Vec<String>,
    takes_further_tags: bool,
    level: Level,
}

impl Selector {
    fn parse(text: &str) -> Result<Selector, String> {
        let text = text.to_ascii_lowercase();
        let (tags, level) = text.split_once('=').unwrap_or((&text, "info"));
        let level =
            LEVELS.iter().find(|(_, name)| *name == level).ok_or_else(|| format!("there is no level {level:?}"))?.0;
        if tags == "all" {
            return Ok(Selector { tags: Vec::new(), takes_further_tags: true, level });
        }
        let names: Vec<String> = tags.strip_suffix('*').unwrap_or(tags).split('+').map(str::to_owned).collect();
        if names
            .iter()
            .any(|name| name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        {
            return Err(format!("{text:?} is no selection, as gc+heap*=debug is"));
        }
        Ok(Selector { tags: names, takes_further_tags: tags.ends_with('*'), level })
    }

    fn selects(&self, topic: &str) -> bool {
        let has_all = self.tags.iter().all(|tag| topic.split(',').any(|other| other == tag));
        has_all && (self.takes_further_tags || topic.split(',').count() == self.tags.len())
    }
}

fn parse_decorators(text: &str) -> Result<Vec<&'static str>, String> {
    let text = if text.is_empty() { "uptime,level,tags".to_owned() } else { text.to_ascii_lowercase() };
    let is_named = |word: &str, (name, short): (&str, &str)| word == name || word == short;
    if let Some(word) = text.split(',').find(|&word| word != "none" && !DECORATORS.iter().any(|&it| is_named(word, it)))
    {
        return Err(format!("there is no decorator {word:?}"));
    }
    Ok(DECORATORS
        .into_iter()
        .filter(|&it| text.split(',').any(|word| is_named(word, it)))
        .map(|(name, _)| name)
        .collect())
}

fn parse_rotation(text: &str) -> Result<Rotation, String> {
    let mut rotation = Rotation::default();
    for option in text.split(',').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let number = parse_number(value).and_then(|number| u64::try_from(number).ok());
        match name {
            "filecount" => {
                rotation.count = number.filter(|&count| count <= 1000).ok_or("filecount is from 0 to 1000")?
            }
            "filesize" => rotation.bytes = number.ok_or("filesize needs a whole number with k, m or g")?,
            // Each message is one line anyway.
            "foldmultilines" => {}
            _ => return Err(format!("an output has no option {name:?}")),
        }
    }
    Ok(rotation)
}

impl Log {
    /// `option` is what follows `-Xlog`. It gives a warning, if there is one.
    pub(crate) fn apply_option(&self, option: &str) -> Result<Option<String>, String> {
        match option.strip_prefix(':').unwrap_or(option) {
            "disable" => self.disable(),
            // No line is dropped or late, which is all that it could change.
            mode if mode == "async" || mode.starts_with("async:") => {}
            "help" => {
                return Ok(Some(format!(
                    "the form is -Xlog:what:output:decorators:options, with the tags {}",
                    TAGS.join(" ")
                )));
            }
            text => {
                let mut is_quoted = false;
                let mut parts = text.splitn(4, |character| {
                    is_quoted ^= character == '"';
                    character == ':' && !is_quoted
                });
                let [what, output, decorators, options] = [(); 4].map(|()| parts.next().unwrap_or_default());
                return self.apply(&Request { what, output, decorators, options });
            }
        }
        Ok(None)
    }

    pub(crate) fn disable(&self) {
        self.change(Vec::clear);
    }

    /// It gives a warning, if there is one.
    pub(crate) fn apply(&self, request: &Request) -> Result<Option<String>, String> {
        let words: Vec<&str> = if request.what.is_empty() { vec!["all"] } else { request.what.split(',').collect() };
        let selectors: Vec<Selector> = words.iter().map(|word| Selector::parse(word)).collect::<Result<_, _>>()?;
        let (decorators, rotation) = (parse_decorators(request.decorators)?, parse_rotation(request.options)?);
        let name = match request.output {
            "" => "stdout".to_owned(),
            stream @ ("stdout" | "stderr") => stream.to_owned(),
            file => format!("file={}", file.strip_prefix("file=").unwrap_or(file).trim_matches('"')),
        };
        self.change(|outputs| {
            if outputs.iter().all(|output| output.name != name) {
                let target = match name.strip_prefix("file=") {
                    Some(file) => Target::File(LogFile::create(file, rotation)?),
                    None if name == "stderr" => Target::Stderr,
                    None => Target::Stdout,
                };
                let levels = [Level::Off; _];
                outputs.push(Output {
                    name: name.clone(),
                    target,
                    decorators: Vec::new(),
                    levels,
                    has_all_of_loading: false,
                });
            }
            let output = outputs.iter_mut().find(|output| output.name == name).expect("it has been added");
            output.decorators = decorators;
            for selector in &selectors {
                for (level, _) in output.levels.iter_mut().zip(TAGS).filter(|(_, tags)| selector.selects(tags)) {
                    *level = selector.level;
                }
                if selector.takes_further_tags && selector.selects(TAGS[Topic::Loading as usize]) {
                    output.has_all_of_loading = selector.level >= Level::Info;
                }
            }
            Ok::<_, String>(())
        })?;
        let is_idle = |it: &Selector| it.level >= Level::Info && !TAGS.iter().any(|tags| it.selects(tags));
        let idle: Vec<&str> =
            words.iter().zip(&selectors).filter(|(_, it)| is_idle(it)).map(|(word, _)| *word).collect();
        Ok((!idle.is_empty()).then(|| format!("Cortado logs nothing for {}", idle.join(", "))))
    }

    /// What the beans' `setVerbose` does. `tags` are a selection.
    pub(crate) fn set_verbose(&self, tags: &str, is_verbose: bool) {
        let level = if is_verbose { "info" } else { "off" };
        let decorators = self.outputs.lock().iter().find(|it| it.name == "stdout").map(|it| it.decorators.clone());
        let decorators = decorators.map(|names| [&["none"], &names[..]].concat().join(",")).unwrap_or_default();
        let what = Vec::from_iter(tags.split(',').map(|tags| format!("{tags}={level}"))).join(",");
        self.apply(&Request { what: &what, decorators: &decorators, ..Request::default() }).expect("it is well formed");
    }

    fn change<R>(&self, action: impl FnOnce(&mut Vec<Output>) -> R) -> R {
        let mut outputs = self.outputs.lock();
        let result = action(&mut outputs);
        for (topic, wanted) in self.wanted.iter().enumerate() {
            wanted.store(outputs.iter().map(|output| output.levels[topic] as u8).max().unwrap_or(0), Relaxed);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs_after(options: &[&str]) -> String {
        let log = Log::default();
        for option in options {
            assert_eq!(log.apply_option(option), Ok(None), "{option}");
        }
        log.describe().split_once("Outputs:\n").unwrap().1.trim().to_owned()
    }

    #[test]
    fn later_selections_override_earlier_ones() {
        assert_eq!(outputs_after(&[":gc"]), "stdout all=off,gc=info uptime,level,tags");
        assert_eq!(outputs_after(&[":HEAP*=debug,exit*=off:stderr:tg,t"]), "stderr all=off,gc+heap=debug time,tags");
        assert_eq!(
            outputs_after(&["", ":disable", ":load+class", ":safepoint::none"]),
            "stdout all=off,safepoint=info,class+load=info"
        );
    }

    #[test]
    fn what_is_unknown_is_named() {
        let answer = |option| Log::default().apply_option(option);
        assert_eq!(
            answer(":gc,promotion*=trace,cds=off"),
            Ok(Some("Cortado logs nothing for promotion*=trace".to_owned()))
        );
        for (option, word) in
            [(":gc=loud", "loud"), (":gc::colour", "colour"), (":gc:::size=1", "size"), (":gc+", "gc+")]
        {
            assert!(answer(option).unwrap_err().contains(word), "{option}");
        }
    }
}
