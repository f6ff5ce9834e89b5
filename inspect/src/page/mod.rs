//! The replay page: one HTML file that holds its styles, its scripts and a recording.
//!
//! The scripts are plain JavaScript that share one scope, so joining them is the whole build.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

const TEMPLATE: &str = include_str!("index.html");
const STYLE: &str = concat!(include_str!("page.css"), include_str!("panels.css"), include_str!("compiler.css"));
const SCRIPT: &str = concat!(
    include_str!("format.js"),
    include_str!("series.js"),
    include_str!("decode.js"),
    include_str!("recording.js"),
    include_str!("objects.js"),
    include_str!("sightings.js"),
    include_str!("locks.js"),
    include_str!("questions.js"),
    include_str!("choices.js"),
    include_str!("navigation.js"),
    include_str!("dom.js"),
    include_str!("words.js"),
    include_str!("values.js"),
    include_str!("explain.js"),
    include_str!("narrate.js"),
    include_str!("code-view.js"),
    include_str!("threads-view.js"),
    include_str!("heap-layout.js"),
    include_str!("cards.js"),
    include_str!("heap-view.js"),
    include_str!("object-view.js"),
    include_str!("chart-view.js"),
    include_str!("locks-view.js"),
    include_str!("compiler-view.js"),
    include_str!("ask-view.js"),
    include_str!("arrows.js"),
    include_str!("tlab-view.js"),
    include_str!("classes-view.js"),
    include_str!("memory-view.js"),
    include_str!("log-view.js"),
    include_str!("timeline.js"),
    include_str!("follow.js"),
    include_str!("player.js"),
    include_str!("main.js"),
);

/// The page's text before and after the recording, whose two parts are base64 of gzipped JSON Lines.
pub(crate) fn parts() -> (String, String) {
    let (before, after) = TEMPLATE.split_once("{{recording}}").expect("index.html has a place for the recording");
    let before = before
        .replace("{{style-hash}}", &hash(STYLE))
        .replace("{{script-hash}}", &hash(SCRIPT))
        .replace("{{style}}", STYLE)
        .replace("{{script}}", SCRIPT);
    (before, after.to_owned())
}

/// How a content security policy names the one script or style sheet that it lets through.
fn hash(text: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text)))
}
