//! The lessons as a static site: the tour in each language, and a replay of each program that it links to.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::jdk::Jdk;
use crate::{bench, command};

const TEMPLATE: &str = include_str!("tour.html");
/// By which a page that is there already is known to be ours.
const MARK: &str = r#"<meta name="generator" content="cargo xtask lessons">"#;

struct Tour {
    document: &'static str,
    page: &'static str,
    language: &'static str,
}

const TOURS: [Tour; 2] = [
    Tour { document: "lessons.md", page: "index.html", language: "en" },
    Tour { document: "lessons.zh.md", page: "zh.html", language: "zh" },
];

pub fn run(args: &[OsString]) -> Result<()> {
    ensure!(args.len() <= 2, "lessons takes a folder and a VM at most");
    let site = match args.first() {
        Some(folder) => PathBuf::from(folder),
        None => command::target_folder()?.join("lessons"),
    };
    for page in TOURS.map(|tour| site.join(tour.page)) {
        let is_ours = !page.exists() || fs::read_to_string(&page).is_ok_and(|text| text.contains(MARK));
        ensure!(is_ours, "{} is not a page of the lessons: choose another folder", page.display());
    }
    let jdk = Jdk::find_or_install()?;
    let vm = args.get(1).map_or_else(bench::build_vm, |vm| Ok(vm.into()))?;
    fs::create_dir_all(&site).with_context(|| format!("cannot make {}", site.display()))?;

    let docs = command::workspace_root().join("docs");
    let mut programs = BTreeSet::new();
    let can_run = |program: &str| header(&docs.join(program)).is_ok_and(|header| header.jdk <= jdk.feature());
    for tour in TOURS {
        let page = render(&fs::read_to_string(docs.join(tour.document))?, tour.language, &can_run, &mut programs);
        fs::write(site.join(tour.page), page).with_context(|| format!("cannot write to {}", site.display()))?;
    }
    let sources: Vec<PathBuf> = programs.iter().map(|program| docs.join(program)).collect();
    let classes = tempfile::tempdir()?;
    command::run(Command::new(jdk.tool("javac")).args(["-g", "-d"]).arg(classes.path()).args(&sources))?;
    for source in sources {
        let name = class_name(&source);
        let mut replay = Command::new(&vm);
        replay.env("JAVA_HOME", jdk.home()).args(header(&source)?.vm).stdout(Stdio::null());
        replay.arg(joined("--record=", &site.join(format!("{name}.html"))));
        replay.arg(joined("--source-path=", source.parent().unwrap_or(&docs)));
        command::run(replay.arg("-cp").arg(classes.path()).arg(name))?;
    }
    println!("The site is in {}. Open index.html, or publish the folder.", site.display());
    Ok(())
}

fn class_name(source: &Path) -> String {
    source.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

/// What a program says of itself, on lines that begin `//!`.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Header {
    vm: Vec<String>,
    /// The lowest release that it runs on.
    jdk: u32,
}

fn header(source: &Path) -> Result<Header> {
    let text = fs::read_to_string(source)?;
    let lines: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("//! ")).collect();
    Ok(toml::from_str(&lines.join("\n"))?)
}

/// A link to a program that the JDK `can_run` leads to its replay, and is added to `programs`. Any other link out of the
/// tour is only its text.
fn render(markdown: &str, language: &str, can_run: &dyn Fn(&str) -> bool, programs: &mut BTreeSet<String>) -> String {
    let mut events: Vec<Event> = Parser::new_ext(markdown, Options::ENABLE_TABLES).collect();
    name_headings(&mut events);
    let mut is_in_dropped_link = false;
    events.retain_mut(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            if dest_url.ends_with(".java") && can_run(dest_url) {
                programs.insert(dest_url.to_string());
                let view = if dest_url.contains("/compiler/") { "compiler" } else { "full" };
                *dest_url = format!("{}.html#view={view}&lang={language}", class_name(Path::new(&**dest_url))).into();
            } else if let Some(tour) = TOURS.iter().find(|tour| **dest_url == *tour.document) {
                *dest_url = tour.page.into();
            } else {
                is_in_dropped_link = !dest_url.starts_with('#');
            }
            !is_in_dropped_link
        }
        Event::End(TagEnd::Link) => !std::mem::take(&mut is_in_dropped_link),
        _ => true,
    });
    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, events.into_iter());
    TEMPLATE.replace("{{language}}", language).replace("{{body}}", &body)
}

/// Gives each heading the anchor that it has in the manual.
fn name_headings(events: &mut [Event]) {
    for index in 1..events.len() {
        if let [Event::Start(Tag::Heading { id, .. }), Event::Text(title)] = &mut events[index - 1..=index] {
            *id = Some(title.to_lowercase().replace(' ', "-").into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tour_has_every_lesson_and_no_link_that_leads_nowhere() {
        let root = command::workspace_root();
        for tour in TOURS {
            let mut programs = BTreeSet::new();
            let page = render(
                &fs::read_to_string(root.join("docs").join(tour.document)).unwrap(),
                tour.language,
                &|_| true,
                &mut programs,
            );
            assert!(page.contains(MARK) && page.contains("Escapes.html#view=compiler") && !page.contains(".md\""));
            for lesson in fs::read_dir(root.join("examples/lessons")).unwrap() {
                let name = lesson.unwrap().file_name();
                assert!(programs.contains(&format!("../examples/lessons/{}", name.display())), "{name:?}");
            }
            assert_eq!(page.matches("href=\"#").count(), page.matches("<h2 id=").count());
        }
    }
}
